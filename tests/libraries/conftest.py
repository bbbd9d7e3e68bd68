import pytest

from tests.arena.conftest import arena  # noqa: F401


@pytest.fixture(autouse=True, scope="session")
def libraries():
    pytest.importorskip("pyspiel", reason="needs the extra `openspiel`")
    pytest.importorskip("pettingzoo", reason="needs the extra `pettingzoo`")

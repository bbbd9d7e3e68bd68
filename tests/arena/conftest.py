import pytest

from matchyard_arena.arena import Arena


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    with Arena(cache=tmp_path_factory.mktemp("cache")) as arena:
        yield arena

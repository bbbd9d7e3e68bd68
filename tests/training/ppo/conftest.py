import pytest


@pytest.fixture(autouse=True, scope="package")
def one_torch_thread():
    """Its threads spin while they wait for each other, which starves tests that run beside these."""
    pytest.importorskip("torch").set_num_threads(1)

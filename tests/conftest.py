import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests share one cache with each other, and none with the user."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHSTRESS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of raw files. Tests that ask for it are skipped where there is none."""
    if not os.environ.get("GRAPHSTRESS_DATA"):
        pytest.skip("GRAPHSTRESS_DATA is not set")
    return os.environ["GRAPHSTRESS_DATA"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, one worker takes all the tests that start Ray, and a file's tests stay together."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("ray" if item.path.parent.name == "cluster" else item.path.stem))

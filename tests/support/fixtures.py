"""Stores that tests in several folders start from."""

import pytest

from egf_batch.grid.days import DAY
from egf_batch.store import open_store
from tests.support import pages
from tests.support.operation import add_version, at, fill


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder store, which the command line also uses, with the simulated zone."""
    monkeypatch.setenv("EGF_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("EGF_ZONE", "SIMULATED")
    monkeypatch.setenv("EGF_OFFLINE", "1")
    return open_store(str(tmp_path / "store"))


@pytest.fixture
def filled(folder):
    fill(folder)
    return folder


@pytest.fixture
def serving(filled):
    """A store with a history and a version in service."""
    add_version(at(filled))
    return filled


@pytest.fixture
def where(tmp_path):
    """The arguments of a function for a folder with a simulated history."""
    pages.filled(tmp_path / "store")
    return {"store": tmp_path / "store", "zone": "simulated"}


@pytest.fixture(scope="session")
def grid_store(tmp_path_factory):
    return pages.filled(tmp_path_factory.mktemp("grid"))


@pytest.fixture(scope="session")
def week(grid_store):
    """A run of seven days, with two earlier ones for a track record."""
    for back in (3, 2):
        pages.issue(grid_store, pages.SUMMER - DAY * back)
    return pages.issue(grid_store, pages.SUMMER, days=7)

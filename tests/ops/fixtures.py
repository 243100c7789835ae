"""Fixtures for the folders that test operation."""

import pytest

from egf_batch.store import open_store
from tests.ops.parts import add_version, at, fill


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

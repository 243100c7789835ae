import pytest

from egf_batch.grid.days import DAY
from tests.report.browser import browser  # noqa: F401
from tests.report.parts import SUMMER, filled, issue


@pytest.fixture(scope="session")
def grid_store(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("grid"))


@pytest.fixture(scope="session")
def week(grid_store):
    """A run of seven days, with two earlier ones for a track record."""
    for back in (3, 2):
        issue(grid_store, SUMMER - DAY * back)
    return issue(grid_store, SUMMER, days=7)

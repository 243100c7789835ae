import pytest

from tests.report.browser import browser  # noqa: F401
from tests.report.parts import filled


@pytest.fixture
def where(tmp_path):
    """The arguments for a folder with a simulated history."""
    filled(tmp_path / "store")
    return {"store": tmp_path / "store", "zone": "simulated"}

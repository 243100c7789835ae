"""Keeps every test on loopback, and provides the real parts that tests run on."""

import os
import secrets
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from egf_batch.sources.catalogue import TOKEN_VARIABLES, URL_VARIABLES
from egf_batch.store import open_store
from testbed.servers import CLOSED_URL, MINIO_KEYS, MissingProgramError, minio_server
from tests.support.browser import browser  # noqa: F401
from tests.support.fixtures import filled, folder, grid_store, serving, week, where  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Set on import, so that it also holds for fixtures of every scope and for child processes.
SHARED = os.environ.get("EGF_TEST_SHARED")
for name in list(os.environ):
    if name.startswith(("AWS_", "EGF_", *TOKEN_VARIABLES.values())) and not name.startswith("EGF_TEST_"):
        del os.environ[name]
os.environ.update(
    dict.fromkeys(("AWS_ENDPOINT_URL", *URL_VARIABLES.values()), CLOSED_URL),
    **MINIO_KEYS,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_DEFAULT_REGION="us-east-1",
    NO_PROXY="127.0.0.1,localhost",
)


def pytest_configure(config):
    """A folder for what is made once in a run. xdist's workers start later, and inherit its name."""
    if not hasattr(config, "workerinput"):
        scratch = tempfile.TemporaryDirectory(prefix="egf-tests-")
        config.add_cleanup(scratch.cleanup)
        os.environ["EGF_TEST_SCRATCH"] = scratch.name


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgramError):
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], str(call.excinfo.value))
    if report.skipped and os.environ.get("EGF_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and real file formats, which is not part of the project."""
    if not SHARED:
        pytest.skip("set EGF_TEST_SHARED to the folder with data/ and formats/")
    return Path(SHARED).resolve()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """The address of a real MinIO with the bucket `egf`."""
    with minio_server(tmp_path_factory.mktemp("minio")) as url:
        yield url


@pytest.fixture
def s3_address(minio, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio)
    return f"s3://egf/{secrets.token_hex(4)}"


@pytest.fixture(params=["folder", "s3"])
def store_address(request, tmp_path):
    """An empty store of each kind."""
    return str(tmp_path / "store") if request.param == "folder" else request.getfixturevalue("s3_address")


@pytest.fixture
def store(store_address):
    return open_store(store_address)

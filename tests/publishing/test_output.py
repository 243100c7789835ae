"""A file that cannot be written whole leaves the one that was there."""

import os
import resource
import subprocess
import threading

import polars as pl
import pytest

from egf_batch.publishing.output import write_page, write_table
from tests.support.grids import filled
from tests.support.operation import COMMAND


@pytest.mark.parametrize(
    "command",
    ["export --output a.csv", "export --output a.parquet", "export --output a.json", "profile --report a.html"],
)
def test_a_write_that_runs_out_of_room(tmp_path, command):
    filled(tmp_path / "store")
    file = tmp_path / command.split()[-1]
    file.write_text("yesterday's")

    def run(limit_bytes):
        return subprocess.run(
            [*COMMAND, *command.split(), "--store", "store", "--zone", "SIMULATED"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes)),
        )

    failed = run(50_000)
    assert (failed.returncode, f"Cannot write {file.name}" in failed.stderr) == (2, True), failed.stderr
    assert (file.read_text(), sorted(path.name for path in tmp_path.iterdir())) == ("yesterday's", [file.name, "store"])
    assert (run(10**9).returncode, file.stat().st_size > 50_000) == (0, True)


def test_a_table_that_fails_while_it_is_computed(tmp_path):
    (file := tmp_path / "a.csv").write_text("yesterday's")
    with pytest.raises(pl.exceptions.InvalidOperationError):
        write_table(pl.LazyFrame({"a": ["x"]}).cast(pl.Int64), file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday's"]


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (file := tmp_path / "a.html").touch(0o600)
    (link := tmp_path / "link.html").symlink_to(file)
    write_page("new", link)
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.html")
    threading.Thread(target=write_page, args=("new", pipe), daemon=True).start()
    assert (pipe.read_text(), pipe.is_fifo()) == ("new", True)

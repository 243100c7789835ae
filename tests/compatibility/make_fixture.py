"""Freeze a small simulated store as this release writes it: `python -m tests.compatibility.make_fixture NAME`.

Make one whenever a stored format or a model's inputs change, and never change or remove one that was released.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.history.view import only_public
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.train import train
from egf_batch.store import open_store
from tests.support.operation import TODAY, ZONE, at, fill, grid

STORES = Path(__file__).with_name("stores")


def make_fixture(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder)
        # Few series, in whole MW, keep it small. It reaches two days past the run, for the track record.
        table = grid().select(
            "time", pl.col("load", "lignite", "gas", "solar", "wind_onshore", "^tso_.*$", "price").round()
        )
        fill(store, only_public(table, ZONE, at(store, TODAY + DAY * 2).now()))
        train(at(store), offline=True, effort=0.05)
        forecast(at(store), None, Request(models=("sarima", "lstm", "trees", "ensemble")), offline=True)
        shutil.rmtree(Path(folder) / ".scratch")
        shutil.make_archive(str(archive).removesuffix(".tar.xz"), "xztar", folder)


if __name__ == "__main__":
    target = STORES / f"simulated-{sys.argv[1]}.tar.xz"
    if target.exists():
        sys.exit(f"{target} exists. Delete it first, unless it has been released.")
    make_fixture(target)
    print(f"Wrote {target}, {target.stat().st_size / 1e6:.2f} MB")

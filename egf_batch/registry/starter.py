"""Rebuild the starter model that ships inside the package: `python -m egf_batch.registry.starter de.parquet`."""

import hashlib
import shutil
import sys
from datetime import date

import polars as pl

from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.zones import find_zone
from egf_batch.models.catalogue import DEFAULT_MODELS, trained_among
from egf_batch.models.trainers import trainer_of
from egf_batch.registry.versions import STARTER_FOLDER, Registry, Version, change_registry, write_files
from egf_batch.store.folder import FolderStore
from egf_batch.training.job import plan_job


def build_starter(table: pl.DataFrame) -> Version:
    zone, store = find_zone("DE-LU"), FolderStore(STARTER_FOLDER)
    job = plan_job(table, zone, date.max - 2 * DAY, seed=0, search=False, effort=1)
    names = trained_among(DEFAULT_MODELS)
    files = {name: trainer_of(name).train(job) for name in names}
    # Runs name the version that made them, so other weights need another id.
    digest = hashlib.sha256(b"".join(data for held in files.values() for data in held.values())).hexdigest()[:8]
    made = day_start(job.until, zone).isoformat()
    version = Version(f"starter-{job.until}-{digest}", job.until, job.unseen_from, made, names)
    shutil.rmtree(STARTER_FOLDER / "models", ignore_errors=True)
    write_files(store, zone, version, files, {"seed": job.seed})
    change_registry(store, zone, lambda _: Registry((version,), (version.id,)))
    shutil.rmtree(STARTER_FOLDER / ".scratch")
    return version


if __name__ == "__main__":
    print(build_starter(pl.read_parquet(sys.argv[1])).id)

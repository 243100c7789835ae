"""Publishing a run, and finding it again.

A run's files go to a folder of its own, the manifest after them, and the seat and the pointers last. Each of those is
a conditional put that only ever moves forward, so retries and runs at the same time are harmless.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from egf_batch.grid.zones import Zone
from egf_batch.publishing.folders import FORECAST, INPUTS, REPORT, read_checked, read_manifest, seat_path, write_folder
from egf_batch.publishing.latest import point_to, read_pointer
from egf_batch.publishing.ranking import pointer_of, why_kept
from egf_batch.publishing.records import Manifest
from egf_batch.publishing.seats import best_runs, offer_to_seat, read_seat
from egf_batch.publishing.text import as_text
from egf_batch.store import Store
from egf_batch.store.documents import from_parquet, to_json, to_parquet

__all__ = [
    "REPORT",
    "Placement",
    "Run",
    "best_runs",
    "place",
    "publish",
    "read_pointer",
    "read_run",
    "read_seat",
    "run_prefix",
]


@dataclass(frozen=True)
class Placement:
    """Where readers find a run that was just published."""

    in_slot: bool  # forecasts/ holds it
    is_latest: bool  # latest.json names it
    note: str | None = None  # why not


@dataclass(frozen=True)
class Run:
    forecast: pl.DataFrame
    inputs: pl.DataFrame  # the history as the run saw it
    manifest: Manifest  # plain JSON values only
    placement: Placement | None = None  # None: it was read, or not published


def run_prefix(zone: Zone, day: date | str, issue: str, run_id: str) -> str:
    return f"runs/{seat_path(zone, day, issue)}/{run_id}/"


def publish(store: Store, zone: Zone, run: Run, more_files: Mapping[str, bytes], *, early: bool = False) -> Run:
    """Store a run, and give it with its checksums and placement. One without `ensemble` takes no seat.

    An `early` run starts after tomorrow. Pointers never move back, so it would hold them through the next editions.
    """
    files = {
        FORECAST: to_parquet(run.forecast, run=to_json(pointer_of(run.manifest)).decode()),
        "forecast.csv": as_text(run.forecast.lazy(), zone).collect().write_csv().encode(),
        INPUTS: to_parquet(run.inputs),
        **more_files,
    }
    manifest = write_folder(store, run.manifest, files)
    return replace(run, manifest=manifest, placement=place(store, zone, manifest, files[FORECAST], early=early))


def place(store: Store, zone: Zone, manifest: Manifest, parquet: bytes | None, *, early: bool = False) -> Placement:
    """Offer a stored run to its seat and to the pointers. One that holds its seat needs no `parquet`."""
    if "ensemble" not in manifest["models"]:
        return Placement(False, False, "It has no ensemble, so it takes neither its slot nor latest.json.")
    run = pointer_of(manifest)
    best = offer_to_seat(store, zone, run, parquet)
    newest = None if early else point_to(store, zone, best, with_report=REPORT in manifest["sha256"])
    if best["run_id"] != run["run_id"]:
        kept = f"run {best['run_id']}, which {why_kept(best, run)}"
        note = f"It takes neither its slot nor latest.json: the slot keeps {kept}."
    elif newest is None:
        note = f"It starts after tomorrow, so latest.json stays as it is. Read it with --date {run['date']}."
    elif newest["prefix"] != run["prefix"]:
        note = f"It holds its slot, but latest.json keeps run {newest['run_id']}, which {why_kept(newest, run)}."
    else:
        return Placement(True, True)
    return Placement(best["run_id"] == run["run_id"], False, note)


def read_run(store: Store, prefix: str) -> Run:
    manifest = read_manifest(store, prefix)
    tables = read_checked(store, prefix, manifest, (FORECAST, INPUTS))
    forecast, inputs = (from_parquet(data, store.address(prefix)) for data in tables)
    return Run(forecast, inputs, manifest)

"""Publishing a run, and finding it again.

A run's files go to a folder of its own, the manifest after them, and the pointers last. Every pointer is a
conditional put that only ever moves forward, so retries and runs at the same time are harmless.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import polars as pl

from egf_batch.grid.zones import Zone
from egf_batch.publishing.text import as_text
from egf_batch.store import Store
from egf_batch.store.base import side_by_side, update
from egf_batch.store.documents import DamagedError, Document, from_json, from_parquet, read_json, to_json, to_parquet

_POINTER_FIELDS = (
    "zone",
    "prefix",
    "run_id",
    "date",
    "days",
    "issue",
    "issued_at",
    "created_at",
    "status",
    "in_sample",
)


@dataclass(frozen=True)
class Run:
    forecast: pl.DataFrame
    inputs: pl.DataFrame  # the history as the run saw it
    manifest: Document  # plain JSON values only


def run_prefix(zone: Zone, day: date | str, issue: str, run_id: str) -> str:
    return f"runs/{_slot(zone, day, issue)}/{run_id}/"


def publish(store: Store, zone: Zone, run: Run, more_files: Mapping[str, bytes]) -> Document:
    """Store a run and return its manifest. A run without `ensemble` is an experiment, and moves no pointer."""
    prefix = run.manifest["prefix"]
    pointer = {name: run.manifest[name] for name in _POINTER_FIELDS}
    files = {
        "forecast.parquet": to_parquet(run.forecast, run=to_json(pointer).decode()),
        "forecast.csv": as_text(run.forecast.lazy(), zone).collect().write_csv().encode(),
        "inputs.parquet": to_parquet(run.inputs),
        **more_files,
    }
    side_by_side(lambda name: store.put(prefix + name, files[name]), files)
    manifest = run.manifest | {"sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}}
    store.put(prefix + "manifest.json", to_json(manifest))
    if "ensemble" in manifest["models"]:
        best = _offer_to_slot(store, zone, pointer, files["forecast.parquet"])
        for name in (f"{pointer['issue']}.json", "latest.json"):
            _advance(store, f"latest/zone={zone.name}/{name}", best)
    return manifest


def read_pointer(store: Store, zone: Zone, issue: str = "latest") -> Document | None:
    return read_json(store, f"latest/zone={zone.name}/{issue}.json")


def read_run(store: Store, prefix: str) -> Run:
    manifest = read_json(store, prefix + "manifest.json")
    if manifest is None:
        raise DamagedError(store.address(prefix), "its manifest is gone")

    def table(name: str) -> pl.DataFrame:
        blob = store.get(prefix + name)
        if blob is None or hashlib.sha256(blob.data).hexdigest() != manifest["sha256"][name]:
            raise DamagedError(store.address(prefix + name), "it does not match its manifest")
        return from_parquet(blob.data, store.address(prefix + name))

    return Run(table("forecast.parquet"), table("inputs.parquet"), manifest)


def best_runs(store: Store, zone: Zone, day: date) -> list[tuple[Document, pl.DataFrame]]:
    """The pointer and the forecast of the best run of each edition that starts on a day, earliest issued first."""
    found = []
    for key in store.list(f"forecasts/zone={zone.name}/date={day}/"):
        if blob := store.get(key):
            found.append((_pointer_in(blob.data, store.address(key)), from_parquet(blob.data, store.address(key))))
    return sorted(found, key=lambda item: item[0]["issued_at"])


def _slot(zone: Zone, day: date | str, issue: str) -> str:
    return f"zone={zone.name}/date={day}/issue={issue}"


def _pointer_in(parquet: bytes, address: str) -> Document:
    try:
        return from_json(pl.read_parquet_metadata(parquet)["run"].encode(), address)
    except (pl.exceptions.PolarsError, KeyError, OSError) as error:
        raise DamagedError(address, "it is not a published forecast", "Delete it and run again.") from error


def _merit(pointer: Document) -> tuple[object, ...]:
    # A run made hours before its edition's time is whole, yet knows less than a degraded one made on time.
    honest, whole = not pointer["in_sample"], pointer["status"] == "ok"
    return honest, pointer["issued_at"], whole, pointer["days"], pointer["created_at"], pointer["run_id"]


def _offer_to_slot(store: Store, zone: Zone, pointer: Document, parquet: bytes) -> Document:
    """Put the forecast into its slot unless a better one lies there, and return the pointer of the one that stays."""
    key = f"forecasts/{_slot(zone, pointer['date'], pointer['issue'])}/forecast.parquet"
    best = pointer

    def keep_better(old: bytes | None) -> bytes | None:
        nonlocal best
        best = max(pointer, _pointer_in(old, store.address(key)), key=_merit) if old else pointer
        return parquet if best is pointer else None

    update(store, key, keep_better)
    return best


def _advance(store: Store, key: str, pointer: Document) -> None:
    def order(run: Document) -> tuple[object, ...]:
        return run["date"], *_merit(run)

    def forward(old: bytes | None) -> bytes | None:
        return None if old and order(from_json(old, store.address(key))) >= order(pointer) else to_json(pointer)

    update(store, key, forward)

"""Publishing a run, and finding it again.

A run's files go to a folder of its own, the manifest after them, and the pointers last. Every pointer is a
conditional put that only ever moves forward, so retries and runs at the same time are harmless.
"""

import hashlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

import polars as pl

from egf_batch.grid.zones import Zone
from egf_batch.publishing.text import as_text
from egf_batch.store import Store
from egf_batch.store.base import side_by_side, update
from egf_batch.store.documents import (
    DamagedError,
    Document,
    from_json,
    from_parquet,
    parquet_note,
    read_json,
    to_json,
    to_parquet,
)

log = logging.getLogger(__name__)

REPORT = "report.html"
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


def publish(store: Store, zone: Zone, run: Run, more_files: Mapping[str, bytes], *, early: bool = False) -> Document:
    """Store a run and return its manifest. A run without `ensemble` is an experiment, and takes no slot.

    An `early` run starts after tomorrow. Pointers never move back, so it would hold them through the next editions.
    """
    prefix = run.manifest["prefix"]
    pointer = pointer_of(run.manifest)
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
        if not early:
            point_to(store, zone, best, with_report=REPORT in files)
    return manifest


def point_to(store: Store, zone: Zone, pointer: Document, *, with_report: bool) -> None:
    """Move what lies in `latest/` to a run, unless it names a newer one."""
    for name in (pointer["issue"], "latest"):
        _advance(store, _latest(zone, f"{name}.json"), pointer)
    if with_report:
        _renew_report(store, zone)


def pointer_of(manifest: Document) -> Document:
    return {name: manifest[name] for name in _POINTER_FIELDS}


def merit(pointer: Document) -> tuple[object, ...]:
    """Sorts the runs of one day, the best last."""
    # A run made hours before its edition's time is whole, yet knows less than a degraded one made on time.
    honest, whole = not pointer["in_sample"], pointer["status"] == "ok"
    return honest, pointer["issued_at"], whole, pointer["days"], pointer["created_at"], pointer["run_id"]


def read_pointer(store: Store, zone: Zone, issue: str = "latest") -> Document | None:
    return read_json(store, _latest(zone, f"{issue}.json"))


def read_editions(store: Store, zone: Zone) -> list[str]:
    """Every time of issue that has been published, as HHMM."""
    names = (key.rpartition("/")[2].removesuffix(".json") for key in store.list(_latest(zone, "")))
    return [name for name in names if name.isdigit()]


def read_slot(store: Store, zone: Zone, day: date, issue: str) -> Document | None:
    """The pointer of the best run of one day and edition."""
    key = _slot_key(zone, day, issue)
    blob = store.get(key)
    return _unless_damaged(_pointer_in, blob.data if blob else None, store.address(key))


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


def _slot_key(zone: Zone, day: date | str, issue: str) -> str:
    return f"forecasts/{_slot(zone, day, issue)}/forecast.parquet"


def _latest(zone: Zone, name: str) -> str:
    return f"latest/zone={zone.name}/{name}"


def _pointer_in(parquet: bytes, address: str) -> Document:
    return parquet_note(parquet, "run", address)


def _unless_damaged(parse: Callable[[bytes, str], Document], data: bytes | None, address: str) -> Document | None:
    """A pointer is only a copy, so a damaged one gives way instead of blocking every later run."""
    try:
        return None if data is None else pointer_of(parse(data, address))
    except (DamagedError, KeyError):
        log.warning("%s is damaged, and counts as missing.", address)
        return None


def _offer_to_slot(store: Store, zone: Zone, pointer: Document, parquet: bytes) -> Document:
    """Put the forecast into its slot unless a better one lies there, and return the pointer of the one that stays."""
    key = _slot_key(zone, pointer["date"], pointer["issue"])
    best = pointer

    def keep_better(old: bytes | None) -> bytes | None:
        nonlocal best
        best = max(_unless_damaged(_pointer_in, old, store.address(key)) or pointer, pointer, key=merit)
        return parquet if best is pointer else None

    update(store, key, keep_better)
    return best


def _advance(store: Store, key: str, pointer: Document) -> None:
    def order(run: Document) -> tuple[object, ...]:
        return run["date"], *merit(run)

    def forward(old: bytes | None) -> bytes | None:
        held = _unless_damaged(from_json, old, store.address(key))
        return None if held and order(held) >= order(pointer) else to_json(pointer)

    update(store, key, forward)


def _renew_report(store: Store, zone: Zone) -> None:
    def newest(old: bytes | None) -> bytes | None:
        # The pointer is read after the old copy, so a put that wins is from a run no older than that copy's.
        pointer = read_pointer(store, zone)
        report = store.get(pointer["prefix"] + REPORT) if pointer else None
        return report.data if report and report.data != old else None

    update(store, _latest(zone, REPORT), newest)

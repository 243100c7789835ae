"""`forecasts/`: for each day and edition, a copy of its best run's table. That place is the edition's seat.

Messages, the manual and `Placement.in_slot` call it the slot, which in modelling code is a quarter hour of the clock.
A damaged one is made up for from `runs/`.
"""

import logging
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import polars as pl

from egf_batch.grid.zones import Zone
from egf_batch.publishing.folders import FORECAST, MANIFEST, read_checked, read_manifest, seat_path
from egf_batch.publishing.ranking import completed, is_early, merit, pointer_of, recency
from egf_batch.publishing.records import Pointer
from egf_batch.store import Store
from egf_batch.store.base import update
from egf_batch.store.documents import DamagedError, from_parquet, parquet_note

log = logging.getLogger(__name__)


class Held(NamedTuple):
    pointer: Pointer
    table: pl.DataFrame
    data: bytes


def read_seat(store: Store, zone: Zone, day: date | str, issue: str) -> Pointer | None:
    """The pointer of the best run of one day and edition."""
    held = _read(store, _key(zone, day, issue))
    return held.pointer if held else None


def seat_damage(store: Store, zone: Zone, day: date | str, issue: str) -> DamagedError | None:
    key = _key(zone, day, issue)
    try:
        if blob := store.get(key):
            _parse(blob.data, store.address(key))
    except DamagedError:
        remedy = f"Run `egf-batch forecast --date {day} --issue-time {issue[:2]}:{issue[2:]}`, which mends it."
        return DamagedError(store.address(key), "it is not the table of a run", remedy)
    return None


def best_runs(store: Store, zone: Zone, day: date | str) -> list[tuple[Pointer, pl.DataFrame]]:
    """The pointer and the forecast of the best run of each edition that starts on a day, the one to follow last."""
    found = (
        _read(store, key) for key in store.list(f"forecasts/zone={zone.name}/date={day}/") if key.endswith(FORECAST)
    )
    return sorted(((held.pointer, held.table) for held in found if held), key=lambda item: recency(item[0]))


def newest_in_seats(store: Store, zone: Zone, issue: str | None) -> Pointer | None:
    """What a pointer in `latest/` should say. This lists every seat, so it is only for when that pointer is lost."""
    ending = f"/issue={issue}/{FORECAST}" if issue else FORECAST
    folders = {key.split("/")[2] for key in store.list(f"forecasts/zone={zone.name}/") if key.endswith(ending)}
    for folder in sorted(folders, reverse=True):
        runs = [run for run, _ in best_runs(store, zone, folder.removeprefix("date=")) if not is_early(run)]
        if runs := [run for run in runs if issue in (None, run["issue"])]:
            return runs[-1]
    return None


def offer_to_seat(store: Store, zone: Zone, pointer: Pointer, parquet: bytes | None) -> Pointer:
    """Put a forecast into its seat unless a better one lies there, and return the pointer of the one that stays.

    Without `parquet`, the pointer is the seat's own, and this only mends damage.
    """
    key, best = _key(zone, pointer["date"], pointer["issue"]), pointer

    def keep_better(old: bytes | None) -> bytes | None:
        nonlocal best
        held = _held(store, key, old)
        best, data = (held.pointer, held.data) if held and merit(held.pointer) >= merit(pointer) else (pointer, parquet)
        return None if data == old else data

    update(store, key, keep_better)
    return best


def _key(zone: Zone, day: date | str, issue: str) -> str:
    return f"forecasts/{seat_path(zone, day, issue)}/{FORECAST}"


def _read(store: Store, key: str) -> Held | None:
    blob = store.get(key)
    return _held(store, key, blob.data if blob else None)


def _parse(data: bytes, address: str) -> Held:
    return Held(pointer_of(completed(parquet_note(data, "run", address), address)), from_parquet(data, address), data)


def _held(store: Store, key: str, data: bytes | None) -> Held | None:
    if data is None:
        return None
    with suppress(DamagedError):
        return _parse(data, store.address(key))
    log.warning("%s is damaged, so its run is looked up in runs/.", store.address(key))
    found = []
    for name in store.list(f"runs/{key.removeprefix('forecasts/').removesuffix(FORECAST)}"):
        with suppress(DamagedError):
            prefix = name.removesuffix(MANIFEST)
            if prefix != name and "ensemble" in (manifest := read_manifest(store, prefix))["models"]:
                found.append(_parse(read_checked(store, prefix, manifest, [FORECAST])[0], store.address(prefix)))
    return max(found, key=lambda held: merit(held.pointer), default=None)

"""`latest/`: a pointer to the newest run of each edition and of all. A lost one is made up for from the seats."""

import logging
from contextlib import suppress

from egf_batch.grid.zones import Zone
from egf_batch.publishing.folders import REPORT
from egf_batch.publishing.ranking import completed, outranks, pointer_of
from egf_batch.publishing.records import Pointer
from egf_batch.publishing.seats import newest_in_seats
from egf_batch.store import Store
from egf_batch.store.base import update
from egf_batch.store.documents import DamagedError, from_json, to_json

log = logging.getLogger(__name__)

ALL = "latest"


def read_pointer(store: Store, zone: Zone, issue: str = ALL) -> Pointer | None:
    blob = store.get(_key(zone, f"{issue}.json"))
    return _or_from_seats(store, zone, issue, blob.data if blob else None)


def read_editions(store: Store, zone: Zone) -> list[str]:
    """The name of every edition that has been published, as HHMM."""
    names = (key.rpartition("/")[2].removesuffix(".json") for key in store.list(_key(zone, "")))
    return [name for name in names if name.isdigit()]


def pointer_damage(store: Store, zone: Zone, issue: str) -> DamagedError | None:
    key = _key(zone, f"{issue}.json")
    blob = store.get(key)
    if _parse(blob.data, store.address(key)) if blob else not read_pointer(store, zone, issue):
        return None
    remedy = "The next forecast replaces it, and so does `egf-batch forecast --scheduled`."
    return DamagedError(store.address(key), "it is not the pointer to a run" if blob else "it is gone", remedy)


def point_to(store: Store, zone: Zone, pointer: Pointer, *, with_report: bool) -> Pointer:
    """Move what lies in `latest/` to a run, unless it names a newer one. Gives what `latest.json` then says."""
    _advance(store, zone, pointer["issue"], pointer)
    newest = _advance(store, zone, ALL, pointer)
    if with_report:
        _renew_report(store, zone)
    return newest


def _key(zone: Zone, name: str) -> str:
    return f"latest/zone={zone.name}/{name}"


def _parse(data: bytes, address: str) -> Pointer | None:
    with suppress(DamagedError):
        return pointer_of(completed(from_json(data, address), address))
    return None


def _or_from_seats(store: Store, zone: Zone, issue: str, data: bytes | None) -> Pointer | None:
    if data is not None:
        address = store.address(_key(zone, f"{issue}.json"))
        if pointer := _parse(data, address):
            return pointer
        log.warning("%s is damaged, so the newest run is looked up in forecasts/.", address)
    return newest_in_seats(store, zone, None if issue == ALL else issue)


def _advance(store: Store, zone: Zone, issue: str, pointer: Pointer) -> Pointer:
    key, newest = _key(zone, f"{issue}.json"), pointer

    def forward(old: bytes | None) -> bytes | None:
        nonlocal newest
        held = _or_from_seats(store, zone, issue, old)
        newest = pointer if held is None or outranks(pointer, held) else held
        return None if old and newest == _parse(old, key) else to_json(newest)

    update(store, key, forward)
    return newest


def _renew_report(store: Store, zone: Zone) -> None:
    def newest(old: bytes | None) -> bytes | None:
        # The pointer is read after the old copy, so a put that wins is from a run no older than that copy's.
        pointer = read_pointer(store, zone)
        report = store.get(pointer["prefix"] + REPORT) if pointer else None
        return report.data if report and report.data != old else None

    update(store, _key(zone, REPORT), newest)

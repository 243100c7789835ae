"""A run's own folder, which never changes. It is complete once it has its manifest."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import date
from typing import cast

from egf_batch.grid.zones import Zone
from egf_batch.publishing.ranking import completed
from egf_batch.publishing.records import Manifest
from egf_batch.store import Store
from egf_batch.store.base import side_by_side
from egf_batch.store.documents import DamagedError, from_json, to_json

MANIFEST, FORECAST, INPUTS, REPORT = "manifest.json", "forecast.parquet", "inputs.parquet", "report.html"
_MAKE_AGAIN = (
    "Restore the run's folder from a backup, or make the run again with `egf-batch forecast --date DAY`. "
    "Its table is also in its slot in forecasts/."
)


def seat_path(zone: Zone, day: date | str, issue: str) -> str:
    return f"zone={zone.name}/date={day}/issue={issue}"


def write_folder(store: Store, manifest: Manifest, files: Mapping[str, bytes]) -> Manifest:
    """Gives the manifest as stored, with each file's checksum."""
    side_by_side(lambda name: store.put(manifest["prefix"] + name, files[name]), files)
    manifest = manifest.copy()
    manifest["sha256"] = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    store.put(manifest["prefix"] + MANIFEST, to_json(manifest))
    return manifest


def read_manifest(store: Store, prefix: str) -> Manifest:
    address, blob = store.address(prefix + MANIFEST), store.get(prefix + MANIFEST)
    if blob is None:
        raise DamagedError(store.address(prefix), "its manifest is gone", _MAKE_AGAIN)
    try:
        manifest = cast(Manifest, completed(from_json(blob.data, address), address))
        if {FORECAST, INPUTS} <= set(manifest.get("sha256") or ()) and "models" in manifest:
            return manifest
    except DamagedError:
        pass
    raise DamagedError(address, "it is not the manifest of a run", _MAKE_AGAIN)


def read_checked(store: Store, prefix: str, manifest: Manifest, names: Iterable[str]) -> list[bytes]:
    def read(name: str) -> bytes:
        blob = store.get(prefix + name)
        if blob is None or hashlib.sha256(blob.data).hexdigest() != manifest["sha256"][name]:
            raise DamagedError(store.address(prefix + name), "it does not match its manifest", _MAKE_AGAIN)
        return blob.data

    return side_by_side(read, names)


def folder_damage(store: Store, prefix: str) -> DamagedError | None:
    """What is wrong with any of a run's files."""
    try:
        manifest = read_manifest(store, prefix)
        read_checked(store, prefix, manifest, manifest["sha256"])
    except DamagedError as damage:
        return damage
    return None

"""Model versions in the store, and which of them are in service.

A version's files are never changed. It exists once the zone's index lists it, which is the last write.
"""

import hashlib
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict

from egf_batch.grid.zones import Zone
from egf_batch.models.base import Files
from egf_batch.store import Store
from egf_batch.store.base import side_by_side, update
from egf_batch.store.documents import DamagedError, Document, from_json, read_json, to_json
from egf_batch.store.folder import FolderStore

log = logging.getLogger(__name__)

LOST = "lost"  # stands in `service` for whatever was in service when the index was lost
STARTER_FOLDER = Path(__file__).parent.parent / "starter"
RETRAIN = "Run `egf-batch models rollback`, or `egf-batch train` for a new version."


@dataclass(frozen=True)
class Version:
    id: str
    until: date  # its data ends before this local day, from which on it can issue
    unseen_from: date  # the days from here to `until` were held out
    created_at: str
    models: tuple[str, ...]
    experiment: bool = False
    perfect_weather: bool = False  # it learned from weather as it turned out, so it never goes into service

    @property
    def starter(self) -> bool:
        return is_starter(self.id)


class Change(TypedDict):
    action: Literal["promoted", "rolled back"]
    at: str


Score = TypedDict(
    "Score",
    {
        "day_count": int,
        "error_%": float | None,
        "in_service_error_%": float | None,
        "p_worse": float | None,
        "clearly_worse": bool,
    },
)


class Decision(TypedDict, total=False):
    """Why a version entered service or did not. The starter has only `changes`, if any."""

    accepted: bool
    reason: str
    # After a trial against the versions in service:
    against: dict[str, str]  # their ids, by model
    first_day: str
    last_day: str
    scores: dict[str, Score]  # by model
    changes: list[Change]  # by hand, since


@dataclass(frozen=True)
class Registry:
    versions: tuple[Version, ...] = ()  # oldest first
    service: tuple[str, ...] = ()  # ids in the order of entering service; for each model, the last that has it serves
    decisions: dict[str, Decision] = field(default_factory=dict)  # by id: why it entered service or did not


def is_starter(version_id: str) -> bool:
    """Of this release or of another."""
    return version_id.startswith("starter")


def read_registry(store: Store, zone: Zone) -> Registry:
    """An index that is lost or damaged is rebuilt, and the next change stores it."""
    key = _key(zone, "index.json")
    blob = store.get(key)
    registry = _registry(store, zone, blob.data if blob else None)
    # A first training writes its index before its files, so this tells one that has just begun from a loss.
    return read_registry(store, zone) if blob is None and registry.versions and store.get(key) else registry


def change_registry(store: Store, zone: Zone, change: Callable[[Registry], Registry]) -> None:
    update(store, _key(zone, "index.json"), lambda old: to_json(asdict(change(_registry(store, zone, old)))))


def starter_version(zone: Zone) -> Version | None:
    """The version that ships inside the package, for the zones that have one."""
    return next(iter(read_registry(FolderStore(STARTER_FOLDER), zone).versions), None)


def versions_by_id(registry: Registry, zone: Zone) -> dict[str, Version]:
    """The starter, then the store's own, oldest first."""
    return {version.id: version for version in (starter_version(zone), *registry.versions) if version}


def write_files(store: Store, zone: Zone, version: Version, files: Mapping[str, Files], notes: Document) -> None:
    """Store a version's files by model, and `version.json` with their checksums and any notes on its training."""
    # The index comes first, so that versions without one always mean a loss.
    update(store, _key(zone, "index.json"), lambda old: None if old else to_json(asdict(_registry(store, zone, old))))
    by_name = {name: data for model_files in files.values() for name, data in model_files.items()}
    side_by_side(lambda name: store.put(_key(zone, f"{version.id}/{name}"), by_name[name]), by_name)
    checksums = {model: {name: _sha256(data) for name, data in held.items()} for model, held in files.items()}
    document = {**asdict(version), "zone": zone.name, "sha256": checksums, **notes}
    store.put(_key(zone, f"{version.id}/version.json"), to_json(document))


def read_notes(store: Store, zone: Zone, version: Version) -> Document:
    store, key = _home(store, version), _key(zone, f"{version.id}/version.json")
    document = read_json(store, key)
    if document is None:
        raise DamagedError(store.address(key), "it is gone", RETRAIN)
    return document


def read_files(store: Store, zone: Zone, version: Version, model: str) -> Files:
    store, checksums = _home(store, version), read_notes(store, zone, version)["sha256"][model]

    def read(name: str) -> bytes:
        key = _key(zone, f"{version.id}/{name}")
        blob = store.get(key)
        if blob and name.endswith(".json"):
            from_json(blob.data, store.address(key))  # a newer format is named as such, not as damage
        if blob is None or _sha256(blob.data) != checksums[name]:
            raise DamagedError(store.address(key), "its checksum is wrong" if blob else "it is gone", RETRAIN)
        return blob.data

    return dict(zip(checksums, side_by_side(read, checksums), strict=True))


def _registry(store: Store, zone: Zone, data: bytes | None) -> Registry:
    address = store.address(_key(zone, "index.json"))
    with suppress(DamagedError):
        if data is not None:
            return _parse_registry(data, address)
    keys = [key for key in store.list(_key(zone, "")) if key.endswith("/version.json")]
    if data is None and not keys:
        return Registry()
    found = sorted(filter(None, side_by_side(partial(_stored_version, store), keys)), key=lambda each: each.created_at)
    log.warning("%s is %s, so it is rebuilt from the versions there.", address, "gone" if data is None else "damaged")
    # Only the index knew what was promoted, held back or rolled back, so a person has to choose again.
    unknown: Decision = {
        "accepted": False,
        "reason": "the index was lost, and with it whether this version was in service",
    }
    return Registry(tuple(found), (LOST,), {version.id: unknown for version in found})


def _stored_version(store: Store, key: str) -> Version | None:
    with suppress(DamagedError, KeyError, TypeError, ValueError):
        return _parse_version(read_json(store, key) or {})
    return None


def _parse_registry(data: bytes, address: str) -> Registry:
    document = from_json(data, address)
    try:
        versions = tuple(map(_parse_version, document["versions"]))
        return Registry(versions, tuple(map(str, document["service"])), dict(document["decisions"]))
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedError(address, "it is not the index of model versions") from error


def _parse_version(entry: Document) -> Version:
    known = {known.name: entry[known.name] for known in fields(Version) if known.name in entry}
    days = {name: date.fromisoformat(entry[name]) for name in ("until", "unseen_from")}
    values: Document = known | days | {"models": tuple(entry["models"])}
    return Version(**values)


def _home(store: Store, version: Version) -> Store:
    return FolderStore(STARTER_FOLDER) if version.starter else store


def _key(zone: Zone, name: str) -> str:
    return f"models/zone={zone.name}/{name}"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

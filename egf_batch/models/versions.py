"""Model versions in the store, and which of them are in service.

A version's files are never changed. It exists once the zone's index lists it, which is the last write.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from pathlib import Path

from egf_batch.grid.zones import Zone
from egf_batch.models.base import Files
from egf_batch.store import Store
from egf_batch.store.base import side_by_side, update
from egf_batch.store.documents import DamagedError, Document, from_json, read_json, to_json
from egf_batch.store.folder import FolderStore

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
        return self.id.startswith("starter")


@dataclass(frozen=True)
class Registry:
    versions: tuple[Version, ...] = ()  # oldest first
    service: tuple[str, ...] = ()  # ids in the order of entering service; for each model, the last that has it serves
    decisions: dict[str, Document] = field(default_factory=dict)  # by id: why it entered service or did not


def read_registry(store: Store, zone: Zone) -> Registry:
    key = _key(zone, "index.json")
    blob = store.get(key)
    return _parse_registry(blob.data if blob else None, store.address(key))


def change_registry(store: Store, zone: Zone, change: Callable[[Registry], Registry]) -> None:
    key = _key(zone, "index.json")

    def rewrite(old: bytes | None) -> bytes:
        return to_json(asdict(change(_parse_registry(old, store.address(key)))))

    update(store, key, rewrite)


def starter_version(zone: Zone) -> Version | None:
    """The version that ships inside the package, for the zones that have one."""
    return next(iter(read_registry(FolderStore(STARTER_FOLDER), zone).versions), None)


def versions_by_id(registry: Registry, zone: Zone) -> dict[str, Version]:
    """The starter, then the store's own, oldest first."""
    return {version.id: version for version in (starter_version(zone), *registry.versions) if version}


def write_files(store: Store, zone: Zone, version: Version, files: Mapping[str, Files], notes: Document) -> None:
    """Store a version's files by model, and `version.json` with their checksums and any notes on its training."""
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


def _parse_registry(data: bytes | None, address: str) -> Registry:
    if data is None:
        return Registry()
    document = from_json(data, address)
    try:
        versions = tuple(map(_parse_version, document["versions"]))
        return Registry(versions, tuple(document["service"]), dict(document["decisions"]))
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

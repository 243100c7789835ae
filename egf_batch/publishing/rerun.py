"""A run for a seat that already has one: what it takes over from that one, and when it overrules it."""

from collections.abc import Mapping
from datetime import date, datetime

import polars as pl

from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.grid.zones import Zone
from egf_batch.history.index import Index
from egf_batch.publishing.folders import folder_damage
from egf_batch.publishing.latest import read_pointer
from egf_batch.publishing.ranking import is_backfill, merit, pointer_of
from egf_batch.publishing.records import Pointer
from egf_batch.publishing.runs import Run, read_run
from egf_batch.publishing.seats import read_seat
from egf_batch.registry.choice import rolled_back
from egf_batch.registry.versions import Registry
from egf_batch.store import Store


def rival_in_seat(store: Store, zone: Zone, now: datetime, day: date, issue: str) -> Pointer | None:
    """The pointer of the run that one made now could replace."""
    held = read_seat(store, zone, day, issue)
    if held is None and (pointer := read_pointer(store, zone, issue)) and pointer["date"] == str(day):
        held = pointer  # the seat is lost
    return held if held and held["backfill"] >= is_backfill(day, now, zone) else None


def revision_against(store: Store, rival: Pointer | None, run: Run, index: Index, registry: Registry) -> int:
    """The rival's revision, or the next if it would keep the seat although what it rests on no longer stands.

    `ok` outranks `degraded`, which is right only as long as the `ok` can be believed.
    """
    if rival is None:
        return 0
    revision = rival["revision"]
    alike = pointer_of(run.manifest)
    alike["revision"] = revision
    if merit(alike) > merit(rival):
        return revision
    if folder_damage(store, rival["prefix"]):
        return revision + 1
    old = read_run(store, rival["prefix"])
    versions = old.manifest["model_versions"], run.manifest["model_versions"]
    changed, gone = _differences(old.inputs, run.inputs)
    undone = index.undone_at is not None and index.undone_at >= datetime.fromisoformat(rival["created_at"])
    # The same models on the same data: the checks have found what they missed before, as after an upgrade.
    judged_anew = not (gone or run.manifest["failed_models"]) and versions[0] == versions[1]
    judged_anew &= rival["issued_at"] == run.manifest["issued_at"] and rival["status"] != run.manifest["status"]
    return revision + (_models_withdrawn(*versions, registry) or changed or (gone and undone) or judged_anew)


def _models_withdrawn(old: Mapping[str, str], new: Mapping[str, str], registry: Registry) -> bool:
    """A version was rolled back, or another that is in service has taken its place."""
    return any(
        rolled_back(registry, id_) or new.get(name, id_) in {*registry.service} - {id_} for name, id_ in old.items()
    )


def _differences(old: pl.DataFrame, new: pl.DataFrame) -> tuple[bool, bool]:
    """Whether any value of the old inputs has been changed, and whether any is gone."""
    now = old.select("time").join(new, on="time", how="left", maintain_order="left")
    seen = [old[name] for name in (*SERIES, *DRIVERS) if name in old.columns]
    pairs = [(column, now.get_column(column.name, default=column.clear(len(column)))) for column in seen]
    return any((a != b).any() for a, b in pairs), any((a.is_not_null() & b.is_null()).any() for a, b in pairs)

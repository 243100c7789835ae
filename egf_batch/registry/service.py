"""Which versions a store has, and every change of the one in service."""

from dataclasses import dataclass, replace
from datetime import datetime

from egf_batch.features.inputs import Inputs
from egf_batch.forecasting.issuing import FILL_HISTORY, read_for, timeline_for
from egf_batch.grid.days import DAY, local_day, stamp
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError, UnknownNameError
from egf_batch.grid.quantities import SERIES, series_of
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import read_index
from egf_batch.history.view import MAX_LEAD_DAYS, View
from egf_batch.models.base import finite_forecast
from egf_batch.models.catalogue import FAMILIES
from egf_batch.registry.choice import in_service, open_version, service_faults, succession, unknown_in_service
from egf_batch.registry.versions import (
    Change,
    Decision,
    Registry,
    Version,
    change_registry,
    read_registry,
    versions_by_id,
)
from egf_batch.store import Store


@dataclass(frozen=True)
class Listed:
    version: Version
    serves: tuple[str, ...]  # the models that the daily job takes from it
    decision: Decision  # made after its training, with `changes` for each promotion and rollback since


def list_versions(store: Store, zone: Zone) -> list[Listed]:
    """The starter, then the store's own, oldest first."""
    registry = read_registry(store, zone)
    return [
        Listed(
            version,
            tuple(name for name in version.models if in_service(registry, zone, name, experiments=False) == version),
            registry.decisions.get(version.id, {}),
        )
        for version in versions_by_id(registry, zone).values()
    ]


def find_version(store: Store, zone: Zone, version_id: str) -> Listed:
    """By its id, or `latest` for the newest, or `starter`."""
    known = {listed.version.id: listed for listed in list_versions(store, zone)}
    if not known:
        raise InputError(f"{zone.name} has no model version. Run `egf-batch train` first.")
    oldest, newest = (list(known.values())[end] for end in (0, -1))
    known |= {"latest": newest} | ({"starter": oldest} if oldest.version.starter else {})
    if version_id not in known:
        raise UnknownNameError("model version", version_id, known)
    return known[version_id]


def promote(store: Store, zone: Zone, now: datetime, weather: bool, version_id: str) -> Version:
    """Put a version into service whatever its scores, once its files have run."""
    version = find_version(store, zone, version_id).version
    if version.perfect_weather:
        raise InputError(
            f"Version {version.id} learned from weather as it turned out, so it would trust real forecasts too much. "
            "Keep it for backtests, and train one on weather forecasts."
        )
    check_version(store, zone, version, _newest_view(store, zone, weather))
    change: Change = {"action": "promoted", "at": stamp(now)}
    change_registry(store, zone, lambda old: _noted(put_in_service(old, version), version.id, change))
    return version


def rollback(store: Store, zone: Zone, now: datetime, weather: bool) -> tuple[Version, Version]:
    """Take the last version to enter service out again. Returns it, and the one that serves in its place."""
    registry = read_registry(store, zone)
    if faults := service_faults(registry, succession(registry, zone)[:1] or [None]):
        raise InputError(f"There is no step to go back from: {faults[0]}.")
    line = succession(registry, zone)
    earlier = succession(replace(registry, service=registry.service[:-1]), zone)
    if not registry.service or not earlier:
        raise InputError(
            f"{zone.name} has no earlier version to go back to. Run `egf-batch train` for a new one, or "
            "`egf-batch models promote` with one from `egf-batch models list`."
        )
    leaving, view = registry.service[-1], _newest_view(store, zone, weather)
    successors = {next((v for v in earlier if name in v.models), earlier[0]) for name in line[0].models}
    for version in successors:
        check_version(store, zone, version, view)
    change: Change = {"action": "rolled back", "at": stamp(now)}

    def withdraw(old: Registry) -> Registry:
        # By id, so that a repeated write, or two people at once, go back one step and not two.
        return _noted(replace(old, service=tuple(id_ for id_ in old.service if id_ != leaving)), leaving, change)

    change_registry(store, zone, withdraw)
    return line[0], earlier[0]


def enter_version(store: Store, zone: Zone, version: Version, judged: Decision | None) -> Decision:
    """List a version whose files are stored, and put it into service if its trial, or the lack of one, allows."""
    decision = Decision()

    def enter(registry: Registry) -> Registry:
        nonlocal decision
        if version.id in registry.decisions:  # an earlier try went through, and only its answer was lost
            decision = registry.decisions[version.id]
            return registry
        decision = judged or _without_trial(version, registry)
        listed = Registry((*registry.versions, version), registry.service, registry.decisions | {version.id: decision})
        return put_in_service(listed, version) if decision["accepted"] else listed

    change_registry(store, zone, enter)
    return decision


def _without_trial(version: Version, registry: Registry) -> Decision:
    if version.perfect_weather:
        return {"accepted": False, "reason": "it learned from weather as it turned out, so it is only for backtests"}
    if any(not other.perfect_weather for other in registry.versions):
        return {"accepted": False, "reason": "it is an experiment, made with --until or --models"}
    return {"accepted": True, "reason": "it is the store's first version"}


def put_in_service(registry: Registry, version: Version) -> Registry:
    """This also settles what serves in place of any version that is not known."""
    leaving = {version.id, *unknown_in_service(registry)}
    return replace(registry, service=(*(id_ for id_ in registry.service if id_ not in leaving), version.id))


def check_version(store: Store, zone: Zone, version: Version, view: View) -> None:
    """Read a version back from the store and forecast a week with it, as the daily job will."""
    inputs = Inputs(view, MAX_LEAD_DAYS)
    for name in version.models:
        if name not in FAMILIES:
            raise InputError(f"Version {version.id} holds {name}, which this egf-batch does not know. Upgrade it.")
        predict = open_version(store, zone, version, name)
        try:
            finite_forecast(predict, inputs)
        except Exception as error:
            raise InputError(
                f"{name} of version {version.id} does not run ({type(error).__name__}: {error}), so what is in service "
                "stays. Run `egf-batch train` for a new version."
            ) from error


def _newest_view(store: Store, zone: Zone, weather: bool) -> View:
    spans = read_index(store, zone).spans
    ends = [last for name, (_, last) in spans.items() if series_of(name) in SERIES]
    if not ends:
        raise InputError(f"There is no history of {zone.name} to try the version on. {FILL_HISTORY} first.")
    day = local_day(max(ends), zone) - DAY
    return timeline_for(read_for(store, zone, day, day, weather=weather)[0], zone, day, day).on(day, EVENING)


def _noted(registry: Registry, version_id: str, change: Change) -> Registry:
    decision = registry.decisions.get(version_id, Decision()).copy()
    decision["changes"] = [*(other for other in decision.get("changes", []) if other != change), change]
    return replace(registry, decisions=registry.decisions | {version_id: decision})

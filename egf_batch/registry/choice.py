"""Which version of each model makes a forecast."""

import logging
from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from importlib import import_module

from egf_batch.grid.days import DAY
from egf_batch.grid.errors import EgfError, InputError, UnknownNameError
from egf_batch.grid.zones import Zone
from egf_batch.models import baselines
from egf_batch.models.base import Files, Model, Predictor
from egf_batch.models.catalogue import FAMILIES, MEMBERS, needed_for, trained_among
from egf_batch.registry.versions import (
    LOST,
    RETRAIN,
    Registry,
    Version,
    is_starter,
    read_files,
    starter_version,
    versions_by_id,
)
from egf_batch.store import Store
from egf_batch.store.base import side_by_side
from egf_batch.store.documents import DamagedError

log = logging.getLogger(__name__)


def succession(registry: Registry, zone: Zone) -> list[Version]:
    """The versions in service, the last to enter first, and then the starter."""
    by_id = {version.id: version for version in registry.versions}
    starter = starter_version(zone)
    # The starter of an earlier release stands for this one's.
    ids = reversed(registry.service)
    line = dict.fromkeys([*(starter if is_starter(id_) else by_id.get(id_) for id_ in ids), starter])
    return [version for version in line if version and not version.perfect_weather]


def unknown_in_service(registry: Registry) -> list[str]:
    """The ids in service that name no version."""
    known = {version.id for version in registry.versions}
    return [id_ for id_ in registry.service if id_ not in known and not is_starter(id_)]


def service_faults(registry: Registry, versions: Iterable[Version | None]) -> list[str]:
    """Why these versions, chosen for some models, may not be the ones that are meant to serve."""
    places = {id_: place for place, id_ in enumerate(registry.service)}
    oldest = min((places.get(version.id, -1) if version else -1 for version in versions), default=len(places))
    return [
        (
            "the index of model versions was lost, so it is not known which was in service"
            if id_ == LOST
            else f"model version {id_} is in service, but the store does not list it"
        )
        + "; choose one with `egf-batch models list` and `models promote`, or run `egf-batch train`"
        for id_ in unknown_in_service(registry)
        if places[id_] > oldest
    ]


def rolled_back(registry: Registry, version_id: str) -> bool:
    changes = registry.decisions.get(version_id, {}).get("changes", [])
    return version_id not in registry.service and any(change["action"] == "rolled back" for change in changes)


def in_service(
    registry: Registry, zone: Zone, model: str, *, experiments: bool = True, issue_day: date = date.max
) -> Version | None:
    """The version that a forecast uses: the last to enter service among those that can issue on `issue_day`.

    With `experiments`, a model that no version in service has is served from its newest experiment.
    """
    line = [version for version in succession(registry, zone) if model in version.models]
    if experiments and not line:
        line = [v for v in reversed(_not_rejected(registry)) if v.experiment and not v.perfect_weather]
    return next((version for version in line if model in version.models and version.until <= issue_day), None)


def newest_able(registry: Registry, zone: Zone, model: str, issue_day: date) -> Version | None:
    """For a backtest: the version with the newest data that could have issued on that day; the starter comes last."""
    own = sorted(_not_rejected(registry), key=lambda version: (version.until, version.created_at), reverse=True)
    return next((v for v in (*own, starter_version(zone)) if v and model in v.models and v.until <= issue_day), None)


def choose_versions(
    registry: Registry,
    zone: Zone,
    models: Iterable[str],
    issue_day: date,
    *,
    scored: bool = False,
    version_id: str | None = None,
) -> dict[str, Version]:
    """By model, for the trained ones that `models` need. One that has no version is left out.

    A forecast takes a version in service that has not seen the day of issue, or else one that has. Days that are
    `scored` take `version_id` or the newest version, and refuse any that has seen them.
    """
    if version_id and version_id not in (known := versions_by_id(registry, zone)):
        raise UnknownNameError("model version", version_id, known)
    models, chosen = tuple(models), {}
    for name in trained_among(models):
        member = "ensemble" in models and name in MEMBERS
        if scored:
            version = _for_scoring(registry, zone, name, issue_day, version_id, dispensable=member)
        else:
            # The ensemble is what people rely on, so none of its members is an experiment that nobody has promoted.
            serving = partial(in_service, registry, zone, name, experiments=not member)
            version = serving(issue_day=issue_day) or serving()
        if version:
            chosen[name] = version
    return chosen


def _for_scoring(
    registry: Registry, zone: Zone, name: str, issue_day: date, version_id: str | None, *, dispensable: bool
) -> Version | None:
    known, first = versions_by_id(registry, zone), issue_day + DAY
    named = known[version_id] if version_id and name in known[version_id].models else None
    version = named or newest_able(registry, zone, name, issue_day)
    if version and version.until <= issue_day:
        return version
    mend = f"Run `egf-batch train --until {issue_day}{'' if name in MEMBERS else f' --models {name}'}`"
    if not version and (able := [v.id for v in known.values() if name in v.models and v.until <= issue_day]):
        raise InputError(
            f"The versions of {name} that could be scored from {first} on were rolled back or held back. "
            f"{mend} first, or name one: --model-version {able[-1]}."
        )
    if any(name in other.models for other in known.values()):
        raise InputError(
            f"{f'Version {version.id}' if version else 'Every version'} of {name} has seen days from {issue_day} "
            f"on, so it cannot be scored from {first} on. {mend} first, or choose a later --from."
        )
    if not dispensable:
        raise InputError(f"{zone.name} has no trained {name}. {mend} first.")
    log.warning("%s is not trained, so it is left out. %s for it.", name, mend)
    return None


def _not_rejected(registry: Registry) -> list[Version]:
    """Without those that were rolled back, or held back after their trial. Experiments have had none."""

    def held_back(version: Version) -> bool:
        tried = not (version.experiment or version.perfect_weather or version.id in registry.service)
        return tried and not registry.decisions.get(version.id, {}).get("accepted", True)

    return [version for version in registry.versions if not (held_back(version) or rolled_back(registry, version.id))]


def open_predictor(model: str, files: Files) -> Predictor:
    predictor: Predictor = import_module(f"egf_batch.models.{FAMILIES[model].server}").load(files)
    return predictor


def open_version(store: Store, zone: Zone, version: Version, model: str) -> Predictor:
    files = read_files(store, zone, version, model)
    try:
        return open_predictor(model, files)
    except EgfError:
        raise
    except Exception as error:  # onnxruntime's errors share no base class
        cause = f"its files do not open ({type(error).__name__})"
        raise DamagedError(f"{model} of version {version.id}", cause, RETRAIN) from error


def load_models(
    store: Store, zone: Zone, names: Iterable[str], versions: Mapping[str, Version], issue_day: date, pslp_profiles: int
) -> dict[str, Model]:
    """The models that `names` need, but for trained ones that have no version."""
    untrained: dict[str, Predictor] = {
        "persistence": baselines.persistence,
        "pslp": partial(baselines.pslp, profiles=pslp_profiles),
    }

    def load(name: str) -> Model:
        if name in untrained:
            return Model(untrained[name])
        version = versions[name]
        # A run that is marked in-sample has no other errors to learn from.
        in_sample = version.until > issue_day
        predictor = open_version(store, zone, version, name)
        return Model(predictor, version.id, date.min if in_sample else version.unseen_from, in_sample)

    there = [name for name in needed_for(names) if name in untrained or name in versions]
    return dict(zip(there, side_by_side(load, there), strict=True))

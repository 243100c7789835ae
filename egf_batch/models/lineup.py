"""Which version of each model makes a forecast."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from importlib import import_module

from egf_batch.grid.zones import Zone
from egf_batch.models import baselines
from egf_batch.models.base import Files, Model, Predictor
from egf_batch.models.catalogue import FAMILIES, needed_for
from egf_batch.models.versions import Registry, Version, read_files, starter_version
from egf_batch.store import Store


def in_service(registry: Registry, zone: Zone, model: str) -> Version | None:
    """The version that the daily job uses. A model that is not in service is served from its newest experiment."""
    by_id = {version.id: version for version in registry.versions}
    starter = starter_version(zone)
    choices = [*(by_id.get(id_, starter) for id_ in reversed(registry.service)), starter, *reversed(registry.versions)]
    return next((v for v in choices if v and model in v.models and not v.perfect_weather), None)


def newest_able(
    registry: Registry, zone: Zone, model: str, issue_day: date, perfect_weather: bool = False
) -> Version | None:
    """Among the versions that could have issued on that day, the one with the newest data; the starter comes last."""
    own = sorted(registry.versions, key=lambda version: (version.until, version.created_at), reverse=True)
    able = (v for v in (*own, starter_version(zone)) if v and model in v.models and v.until <= issue_day)
    return next((version for version in able if perfect_weather or not version.perfect_weather), None)


def open_predictor(model: str, files: Files) -> Predictor:
    predictor: Predictor = import_module(f"egf_batch.models.{FAMILIES[model].server}").load(files)
    return predictor


def load_models(
    store: Store, zone: Zone, names: Iterable[str], versions: Mapping[str, Version], issue_day: date, pslp_profiles: int
) -> dict[str, Model]:
    """The models that `names` need, but for trained ones that have no version."""
    untrained: dict[str, Predictor] = {
        "persistence": baselines.persistence,
        "pslp": partial(baselines.pslp, profiles=pslp_profiles),
    }
    models = {}
    for name in needed_for(names):
        if name in untrained:
            models[name] = Model(untrained[name])
        elif version := versions.get(name):
            predictor = open_predictor(name, read_files(store, zone, version, name))
            # A run that is marked in-sample has no other errors to learn from.
            in_sample = version.until > issue_day
            models[name] = Model(predictor, version.id, date.min if in_sample else version.unseen_from, in_sample)
    return models

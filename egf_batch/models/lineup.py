"""Which version of each model makes a forecast."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from importlib import import_module

from egf_batch.grid.errors import EgfError
from egf_batch.grid.zones import Zone
from egf_batch.models import baselines
from egf_batch.models.base import Files, Model, Predictor
from egf_batch.models.catalogue import FAMILIES, needed_for
from egf_batch.models.versions import RETRAIN, Registry, Version, read_files, starter_version
from egf_batch.store import Store
from egf_batch.store.base import side_by_side
from egf_batch.store.documents import DamagedError


def succession(registry: Registry, zone: Zone) -> list[Version]:
    """The versions in service, the last to enter first, and then the starter."""
    by_id = {version.id: version for version in registry.versions}
    starter = starter_version(zone)
    # An id that the store does not hold is a starter's, perhaps of an earlier release.
    line = dict.fromkeys([*(by_id.get(id_, starter) for id_ in reversed(registry.service)), starter])
    return [version for version in line if version and not version.perfect_weather]


def in_service(
    registry: Registry, zone: Zone, model: str, *, experiments: bool = True, issue_day: date = date.max
) -> Version | None:
    """The version that the daily job uses, among those that can issue on `issue_day`.

    With `experiments`, a model that is not in service is served from its newest experiment.
    """
    stand_ins = [v for v in reversed(registry.versions) if experiments and v.experiment and not v.perfect_weather]
    return next(
        (v for v in (*succession(registry, zone), *stand_ins) if model in v.models and v.until <= issue_day), None
    )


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

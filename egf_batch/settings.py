"""Everything that comes from options or the environment, read once."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import date, datetime
from pathlib import Path

from egf_batch.cpus import numpy_threads
from egf_batch.grid.days import local_day, utc_now
from egf_batch.grid.errors import InputError, UnknownNameError
from egf_batch.grid.thresholds import Thresholds
from egf_batch.grid.zones import Zone, find_zone
from egf_batch.signals.choices import SignalChoices
from egf_batch.sources.catalogue import TOKEN_VARIABLES, URL_VARIABLES, Access
from egf_batch.store import Store, open_store

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


@dataclass(frozen=True, kw_only=True)
class Config:
    """What the environment would say, for the `settings=` of any function. With it, no EGF_* variable is read."""

    tokens: Mapping[str, str] = field(default_factory=dict, repr=False)  # by a source's name, or "weather"
    urls: Mapping[str, str] = field(default_factory=dict, repr=False)  # of mirrors, likewise; they may hold a password
    weather: bool = False
    flow_tracing: bool = False
    emission_factors: str | os.PathLike[str] | None = None
    merit_order: str | os.PathLike[str] | None = None
    thresholds: Thresholds = field(default_factory=Thresholds)

    def __post_init__(self) -> None:
        for kind, given, known in (("tokens", self.tokens, TOKEN_VARIABLES), ("urls", self.urls, URL_VARIABLES)):
            for name in given.keys() - known.keys():
                raise UnknownNameError(f"name in {kind}:", name, known)
        for name, value in asdict(self.thresholds).items():
            if not 0 < value <= _highest(name):
                raise InputError(f"{name} is {value!r}. Set it to a number above 0 and up to {_highest(name)}.")

    @staticmethod
    def from_environment() -> "Config":
        return Config(
            tokens={name: value for name, variable in TOKEN_VARIABLES.items() if (value := _variable(variable))},
            urls={name: value for name, variable in URL_VARIABLES.items() if (value := _variable(variable))},
            weather=_switch("EGF_WEATHER"),
            flow_tracing=_switch("EGF_FLOW_TRACING"),
            emission_factors=_variable("EGF_EMISSION_FACTORS"),
            merit_order=_variable("EGF_MERIT_ORDER"),
            thresholds=Thresholds(**{name: _threshold(name, value) for name, value in asdict(Thresholds()).items()}),
        )


@dataclass(frozen=True)
class Settings(Config):
    """A `Config` for one zone in one store. The packages below `pipelines` and `runner` get only the parts."""

    store: Store
    zone: Zone
    now: Callable[[], datetime] = utc_now
    processes: int = 1  # of this job, here and on other machines
    owns_process: bool = False  # a command may start further processes; a caller's script would run again in each

    @property
    def threads(self) -> int:
        """For the models. A job of several processes already keeps the cores busy."""
        return numpy_threads() if self.processes == 1 else 1

    @property
    def access(self) -> Access:
        return Access(self.now, self.tokens, self.urls, self.processes)

    @property
    def choices(self) -> SignalChoices:
        factors, costs = (Path(p).expanduser() if p else None for p in (self.emission_factors, self.merit_order))
        return SignalChoices(factors, costs, self.flow_tracing, self.thresholds)

    def today(self) -> date:
        return local_day(self.now(), self.zone)


def load_settings(
    store: str | os.PathLike[str] | None = None, zone: str | None = None, config: Config | None = None
) -> Settings:
    """Without a `config`, whatever is not given comes from the environment."""
    if isinstance(config, Settings) and not (store or zone):
        return config
    if config is None:
        store, zone, config = store or _variable("EGF_STORE"), zone or default_zones(), Config.from_environment()
    elif not isinstance(config, Config):
        raise InputError(f"settings is a {type(config).__name__}. Give an egf_batch.Config.")
    if zone and "," in zone:
        raise InputError("This command takes one zone at a time. Name it with --zone.")
    found = find_zone(zone or "DE-LU")
    given = {each.name: getattr(config, each.name) for each in fields(Config)}
    return Settings(open_store(os.fspath(store or "egf-store")), found, utc_now, **given)


def default_zones() -> str | None:
    return _variable("EGF_ZONE")


def _variable(name: str) -> str | None:
    # A secret made from a file often ends in a newline, and an empty variable means "not set".
    return os.environ.get(name, "").strip() or None


def _switch(name: str) -> bool:
    value = (_variable(name) or "off").lower()
    if value not in (*_ON, *_OFF):
        raise InputError(f"{name} is {value!r}. Set it to 1 or 0.")
    return value in _ON


def _threshold(name: str, default: float) -> float:
    variable = f"EGF_{name.upper()}"
    with suppress(ValueError):
        if 0 < (value := float(_variable(variable) or default)) <= _highest(name):
            return value
    raise InputError(f"{variable} is {_variable(variable)!r}. Set it to a number above 0 and up to {_highest(name)}.")


def _highest(threshold: str) -> int:
    return 24 if threshold.endswith("hours") else 1000

"""Everything that comes from options or the environment, read once."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from pathlib import Path

from egf_batch.cpus import numpy_threads
from egf_batch.grid.days import local_day, utc_now
from egf_batch.grid.errors import InputError
from egf_batch.grid.thresholds import Thresholds
from egf_batch.grid.zones import Zone, find_zone
from egf_batch.store import Store, open_store

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


@dataclass(frozen=True)
class Settings:
    store: Store
    zone: Zone
    entsoe_api_key: str | None = field(default=None, repr=False)
    # A mirror's address may hold a password. None is the service's own address.
    entsoe_url: str | None = field(default=None, repr=False)
    smard_url: str | None = field(default=None, repr=False)
    weather_url: str | None = field(default=None, repr=False)
    now: Callable[[], datetime] = utc_now
    weather: bool = False
    weather_api_key: str | None = field(default=None, repr=False)
    flow_tracing: bool = False
    emission_factors: Path | None = None
    merit_order: Path | None = None
    thresholds: Thresholds = field(default_factory=Thresholds)
    processes: int = 1  # of this job, here and on other machines; they share one limit of requests

    @property
    def threads(self) -> int:
        """For the models. A job of several processes already keeps the cores busy."""
        return numpy_threads() if self.processes == 1 else 1

    def today(self) -> date:
        return local_day(self.now(), self.zone)


def load_settings(
    store: str | os.PathLike[str] | None = None, zone: str | None = None, environ: Mapping[str, str] = os.environ
) -> Settings:
    def setting(name: str) -> str | None:
        # A secret made from a file often ends in a newline, and an empty variable means "not set".
        return environ.get(name, "").strip() or None

    def switch(name: str) -> bool:
        value = (setting(name) or "off").lower()
        if value not in (*_ON, *_OFF):
            raise InputError(f"{name} is {value!r}. Set it to 1 or 0.")
        return value in _ON

    def path(name: str) -> Path | None:
        return Path(value).expanduser() if (value := setting(name)) else None

    def threshold(name: str, default: float) -> float:
        variable, highest = f"EGF_{name.upper()}", 24 if name.endswith("hours") else 1000
        with suppress(ValueError):
            if 0 < (value := float(setting(variable) or default)) <= highest:
                return value
        raise InputError(f"{variable} is {setting(variable)!r}. Set it to a number above 0 and up to {highest}.")

    return Settings(
        zone=find_zone(zone or setting("EGF_ZONE") or "DE-LU"),
        store=open_store(os.fspath(store or setting("EGF_STORE") or "egf-store")),
        entsoe_api_key=setting("ENTSOE_API_KEY"),
        entsoe_url=setting("EGF_ENTSOE_URL"),
        smard_url=setting("EGF_SMARD_URL"),
        weather_url=setting("EGF_WEATHER_URL"),
        weather=switch("EGF_WEATHER"),
        weather_api_key=setting("EGF_WEATHER_API_KEY"),
        flow_tracing=switch("EGF_FLOW_TRACING"),
        emission_factors=path("EGF_EMISSION_FACTORS"),
        merit_order=path("EGF_MERIT_ORDER"),
        thresholds=Thresholds(**{name: threshold(name, value) for name, value in asdict(Thresholds()).items()}),
    )

"""Everything that comes from options or the environment, read once."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from egf_batch.grid.days import local_day, utc_now
from egf_batch.grid.zones import Zone, find_zone
from egf_batch.store import Store, open_store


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

    def today(self) -> date:
        return local_day(self.now(), self.zone)


def load_settings(
    store: str | os.PathLike[str] | None = None, zone: str | None = None, environ: Mapping[str, str] = os.environ
) -> Settings:
    def setting(name: str) -> str | None:
        # A secret made from a file often ends in a newline, and an empty variable means "not set".
        return environ.get(name, "").strip() or None

    return Settings(
        zone=find_zone(zone or setting("EGF_ZONE") or "DE-LU"),
        store=open_store(os.fspath(store or setting("EGF_STORE") or "egf-store")),
        entsoe_api_key=setting("ENTSOE_API_KEY"),
        entsoe_url=setting("EGF_ENTSOE_URL"),
        smard_url=setting("EGF_SMARD_URL"),
        weather_url=setting("EGF_WEATHER_URL"),
    )

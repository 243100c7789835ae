"""Several zones, as a Python caller names them and gets their results."""

from pathlib import Path
from typing import TypeVar

from egf_batch.api.arguments import Address, ZoneList
from egf_batch.grid.errors import EgfError, InputError, TemporaryError
from egf_batch.runner.metrics import Monitoring
from egf_batch.runner.zones import Results, Zones, load_zones
from egf_batch.settings import Config

T = TypeVar("T")


def zones_for(
    store: Address | None,
    zone: str | ZoneList | None,
    settings: Config | None,
    shard: tuple[int, int] | None,
    metrics_dir: Address | None,
    pushgateway: str | None,
) -> Zones:
    if shard is not None and not (len(shard) == 2 and all(isinstance(number, int) for number in shard)):
        raise InputError(f"--shard is {shard!r}. Give two whole numbers, such as (0, 4) for the first of four shares.")
    monitoring = Monitoring(Path(metrics_dir).expanduser() if metrics_dir else None, pushgateway)
    return load_zones(store, zone, settings, shard, monitoring)


def by_zone(zones: Zones, results: Results[T]) -> T | dict[str, T]:
    """One zone's value, or of several a dict by name."""
    values = {settings.zone.name: value for settings, value in results.values}
    check_all_done(zones, results, values if zones.several else next(iter(values.values()), None))
    return values if zones.several else next(iter(values.values()))


def check_all_done(zones: Zones, results: Results[T], achieved: object) -> None:
    """Raise the zones' failures as one, with what was achieved all the same."""
    errors = {name: ended.error for name, ended in sorted(results.failed.items()) if ended.error}
    for error in errors.values():
        if not isinstance(error, EgfError):
            raise error
        if not zones.several:
            raise error.after(achieved)
    if errors:
        kind = TemporaryError if results.exit_code == TemporaryError.exit_code else InputError
        raise kind("\n".join([results.tally, *(f"{name}: {error}" for name, error in errors.items())])).after(achieved)

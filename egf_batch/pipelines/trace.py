"""`trace`: fetch the flows and the neighbours' generation, and say how far they can be traced."""

from dataclasses import dataclass, field
from datetime import date

from egf_batch.evaluation.flows import trace_network
from egf_batch.grid.days import DAY
from egf_batch.grid.errors import InputError
from egf_batch.history.fetching import DEFAULT_DAYS, Update
from egf_batch.history.refresh import fetch_network
from egf_batch.settings import Settings

_MAX_DAYS = 20 * 366


@dataclass(frozen=True)
class Traced:
    update: Update
    borders: tuple[str, ...] = ()
    with_flows: int = 0  # quarter hours
    traced: int = 0
    fallbacks: dict[str, int] = field(default_factory=dict)  # by neighbour
    unknown: dict[str, int] = field(default_factory=dict)


def trace_flows(
    settings: Settings, first: date | None = None, last: date | None = None, *, offline: bool = False
) -> Traced:
    """Of the local days `first` to `last` (default: ten weeks up to today)."""
    store, zone = settings.store, settings.zone
    last = last or settings.today()
    first = first or last - DAY * DEFAULT_DAYS
    if not 0 <= (last - first).days <= _MAX_DAYS:
        raise InputError(f"--from {first} has to be before --to {last}, by at most {_MAX_DAYS} days.")
    update = Update() if offline else fetch_network(store, zone, settings.access, first, last)
    network = trace_network(store, zone, settings.choices, first, last)
    with_flows, traced = (network.table[name].count() for name in ("net_import", "co2_intensity_consumed"))
    return Traced(update, network.borders, with_flows, traced, network.fallbacks, network.unknown)

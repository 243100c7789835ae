"""Bringing in all that a job's settings ask for."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime

from egf_batch.grid.days import DAY, local_day
from egf_batch.grid.errors import EgfError
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import write_history
from egf_batch.history.coverage import Days
from egf_batch.history.fetching import Update, bring_up_to_date, fetch_feeds
from egf_batch.sources.catalogue import FLOWS, Access
from egf_batch.store import Store
from egf_batch.store.documents import DamagedError


def refresh(
    store: Store,
    zone: Zone,
    access: Access,
    days: Days,
    *,
    weather: bool,
    flows: bool = False,
    issued_at: datetime | None = None,
) -> Update:
    """`issued_at` is given by a forecast. Training needs neither the present weather nor the flows."""
    (first, last), today = days, local_day(access.now(), zone)
    update = bring_up_to_date(store, zone, access, first, last)
    if weather and not zone.simulated:
        update += fetch_weather(store, zone, access, first, min(last, today + DAY), issued_at)
    if flows:
        update += fetch_network(store, zone, access, first, min(last, today))
    return update


def fetch_weather(
    store: Store, zone: Zone, access: Access, first: date, last: date, issued_at: datetime | None
) -> Update:
    """Fetch the past forecasts that these days lack and, for a run that is issued about now, the present one."""
    from egf_batch.sources.weather.fetching import weather_for

    weather, today = weather_for(zone, access, issued_at), local_day(access.now(), zone)
    if weather.present is not None:
        write_history(store, zone, Readings(weather.present, None))
    past = fetch_feeds(store, zone, today, [weather.past], (max(first, weather.past_from), last))
    return Update(weather.problems) + past


def fetch_network(store: Store, home: Zone, access: Access, first: date, last: date) -> Update:
    """Fetch what flow tracing needs: the neighbours' histories, and the flows among them all."""
    if home.simulated:
        return Update()
    if not access.opens(FLOWS):
        return Update((f"Flow tracing needs an {FLOWS.publisher} token. Set {FLOWS.token}.",), token_rejected=True)
    from egf_batch.sources.entsoe.client import border_feeds

    network, update = border_feeds(home, access), Update()
    if len(network) == 1:
        return Update((f"No borders of {home.name} are known. Trace a bidding zone, such as DE-LU, or import flows.",))
    for zone, feeds in network.items():
        update += fetch_feeds(store, zone, local_day(access.now(), zone), feeds, (first, last))
        if update.problems and zone == home:
            break  # with the service down, a dozen neighbours would each wait for it in turn
        if zone != home:
            update += bring_up_to_date(store, zone, access, first, last)
    return update


@contextmanager
def blaming_the_source(update: Update) -> Iterator[None]:
    """A history that is not enough after a failed fetch is that failure's doing, which a retry may mend."""
    try:
        yield
    except DamagedError:
        raise
    except EgfError as refusal:
        if not update.problems:
            raise
        raise update.failure(str(refusal)) from refusal

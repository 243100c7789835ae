"""Bringing in all that a job's settings ask for."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime

from egf_batch.grid.days import DAY
from egf_batch.grid.errors import EgfError
from egf_batch.pipelines.fetch import Update, bring_up_to_date
from egf_batch.settings import Settings
from egf_batch.store.documents import DamagedError


def refresh(settings: Settings, need_from: date, need_to: date, issued_at: datetime | None = None) -> Update:
    """`issued_at` is given by a forecast. Training needs neither the present weather nor the flows."""
    update = bring_up_to_date(settings, need_from, need_to)
    if settings.weather and not settings.zone.simulated:
        from egf_batch.pipelines.weather import fetch_weather

        update += fetch_weather(settings, need_from, min(need_to, settings.today() + DAY), issued_at)
    if settings.flow_tracing and issued_at:
        from egf_batch.pipelines.trace import trace_flows

        update += trace_flows(settings, need_from, min(need_to, settings.today())).update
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

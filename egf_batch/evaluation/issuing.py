"""Issuing the days of a backtest, as the daily job would have."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import islice

import polars as pl

from egf_batch.cpus import one_blas_thread
from egf_batch.evaluation.conditions import Conditions
from egf_batch.forecasting.forecaster import Forecaster
from egf_batch.forecasting.issuing import Request, check_enough, timeline_for
from egf_batch.forecasting.table import compact_rows_by_day
from egf_batch.grid.days import DAY
from egf_batch.grid.errors import EgfError
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import Index
from egf_batch.history.view import View
from egf_batch.models.base import Model
from egf_batch.signals.derived import MixSignals

TIMED_VIEWS = 3
_DAYS_AT_ONCE = 48  # to keep the threads busy


@dataclass(frozen=True)
class Setup:
    """All that the days of one fold share, but for its models. It can be sent to another process."""

    history: pl.DataFrame
    zone: Zone
    index: Index
    first: date
    last: date
    request: Request
    conditions: Conditions
    signals: MixSignals


@dataclass(frozen=True)
class IssuedDays:
    rows: list[pl.DataFrame] = field(default_factory=list)  # compact
    days: list[date] = field(default_factory=list)  # that have rows
    left_out: dict[date, str] = field(default_factory=dict)  # the job would have refused, or a model failed
    views: list[View] = field(default_factory=list)  # a few on which every model ran, for timing them


def issue_days(setup: Setup, models: Mapping[str, Model], days: Iterable[date], threads: int) -> IssuedDays:
    """A day's rows are the same whichever others are issued with it."""
    request, conditions, issued, waiting = setup.request, setup.conditions, IssuedDays(), iter(days)
    timeline = timeline_for(setup.history, setup.zone, setup.first - DAY, setup.last - DAY)
    forecaster = Forecaster(timeline, conditions.thinned(models), request.days, setup.signals, threads)
    while some_days := list(islice(waiting, _DAYS_AT_ONCE)):
        views = {}
        for day in some_days:
            view = timeline.on(day - DAY, request.issue_time).lacking(conditions.shortfall)
            try:
                check_enough(view, setup.index)
                views[day] = view
            except EgfError as refusal:
                issued.left_out[day] = str(refusal)
        if not views:
            continue
        forecasts = dict(zip(views, forecaster.issue(list(views.values()), request.models), strict=True))
        issued.days.extend(forecasts)
        issued.rows.append(compact_rows_by_day(forecasts, request.models))
        for day, forecast in forecasts.items():
            if forecast.failures:
                issued.left_out[day] = "; ".join(f"{name} failed: {why}" for name, why in forecast.failures.items())
            elif len(issued.views) < TIMED_VIEWS:
                issued.views.append(views[day])
    return issued


@one_blas_thread()
def issue_days_apart(setup: Setup, load: Callable[[], Mapping[str, Model]], days: list[date]) -> IssuedDays:
    """For another process, which loads the models for itself."""
    return issue_days(setup, load(), days, threads=1)

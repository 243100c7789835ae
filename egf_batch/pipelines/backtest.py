"""`backtest`: issue each day's forecast as the daily job would have, and score it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial
from itertools import pairwise
from statistics import fmean, median

import polars as pl

from egf_batch.cpus import one_blas_thread
from egf_batch.evaluation.actuals import actuals
from egf_batch.evaluation.conditions import Conditions
from egf_batch.evaluation.difficulty import ShareTested, hourly_series, share_tested
from egf_batch.evaluation.flows import with_traced
from egf_batch.evaluation.folds import Fold, folds
from egf_batch.evaluation.issuing import TIMED_VIEWS, IssuedDays, Setup, issue_days, issue_days_apart
from egf_batch.evaluation.leaderboard import REFERENCE, Cost, daily_losses, leaderboard, with_skill
from egf_batch.evaluation.metrics import scores, with_actuals
from egf_batch.features.batch import Batch
from egf_batch.features.inputs import Inputs
from egf_batch.forecasting.issuing import Request, read_for, signals_for
from egf_batch.forecasting.table import forecast_table
from egf_batch.grid.days import DAY, check_period, day_start
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import Index, read_history
from egf_batch.history.view import View
from egf_batch.models.base import Model
from egf_batch.models.catalogue import needed_for
from egf_batch.progress import progress
from egf_batch.registry.versions import Version
from egf_batch.runner.processes import in_process, process_count
from egf_batch.settings import Settings
from egf_batch.signals.derived import UNITS
from egf_batch.store import Store

MAX_DAYS = 10 * 366
_MIN_DAYS_PER_PROCESS = 75  # starting one, with its own hindcasts, costs as much as 40
_HEAD_START_DAYS = 30  # what this process gets done while another one loads
_YEARS_AT_ONCE = 3


@dataclass(frozen=True)
class Backtest:
    forecasts: pl.LazyFrame  # the forecast table; lazy, since a year of weeks ahead has over 20 million rows
    scores: pl.DataFrame  # by model, series and lead
    versions: dict[str, Version]  # by model; with refits, the last
    left_out: dict[date, str]  # the days on which the daily job would have refused, or a model failed, and why
    measured: pl.LazyFrame  # the compact rows that were scored, with `actual` and `running`
    leaderboard: pl.DataFrame  # by lead and model, the best first
    days: list[date]  # on which a forecast starts
    share: ShareTested  # of the whole history
    refits: list[date]  # the `until` of each training, with `refit_every`


@one_blas_thread()
def backtest(
    settings: Settings,
    first: date,
    last: date,
    request: Request,
    model_version: str | None = None,
    conditions: Conditions | None = None,
) -> Backtest:
    """Forecast `request.days` days from each day of `first` to `last` on. Never fetches or publishes."""
    store, zone, conditions, asked = settings.store, settings.zone, conditions or Conditions(), request.models
    _check_period(settings.today(), first, last)
    request = replace(request, models=(*asked, REFERENCE))  # skill needs it, whether or not its rows come out
    history, index = read_for(store, zone, first - DAY, last - DAY, weather=settings.weather, perfect_weather=True)
    if settings.flow_tracing:
        history = with_traced(history, store, zone, settings.choices)
    signals = signals_for(zone, index, settings.choices)

    parts: list[pl.DataFrame] = []
    days: list[date] = []
    left_out: dict[date, str] = {}
    done: list[Fold] = []
    timed: list[tuple[Fold, View]] = []
    for fold in folds(store, zone, settings.now(), first, last, request, model_version, conditions):
        done.append(fold)
        perfect_weather = any(version.perfect_weather for version in fold.versions.values())
        visible = conditions.visible(history, perfect_weather)
        setup = Setup(visible, zone, index, fold.days[0], fold.days[-1], request, conditions, signals)
        for issued in _issue_fold(settings, setup, fold):
            parts += issued.rows
            days += issued.days
            left_out |= dict(sorted(issued.left_out.items()))
            timed += [(fold, view) for view in issued.views][: TIMED_VIEWS - len(timed)]
    if not parts:
        raise InputError(next(iter(left_out.values())))

    rows = pl.concat(parts).lazy()
    period = pl.col("time").is_between(day_start(first, zone), day_start(last + DAY * request.days, zone), "left")
    measured = with_actuals(rows, actuals(history, zone, signals).filter(period))
    wanted = pl.col("model").is_in(asked)
    costs = {name: _cost(name, done, timed, request.days) for name in asked}
    delivered = {day + DAY * lead for day in days for lead in range(request.days)}
    return Backtest(
        forecasts=forecast_table(rows.filter(wanted), zone.name, UNITS, in_sample=False),
        scores=with_skill(scores(measured, ["model", "series", "lead_days"])).filter(wanted),
        versions=done[-1].versions,
        left_out=left_out,
        measured=measured.filter(wanted),
        leaderboard=leaderboard(daily_losses(measured), costs),
        days=days,
        share=share_tested(_hourly_history(store, zone, index), zone, delivered),
        refits=[next(iter(fold.versions.values())).until for fold in done if conditions.refit_every],
    )


def _issue_fold(settings: Settings, setup: Setup, fold: Fold) -> list[IssuedDays]:
    """In order. Threads wait for Python's lock half of the time, so a command shares a long fold among processes."""
    count = process_count(len(fold.days) // _MIN_DAYS_PER_PROCESS)
    if count == 1 or not settings.owns_process or fold.load is None:
        return [issue_days(setup, fold.models, progress(fold.days, "Backtest"), settings.threads)]
    lead = min(_HEAD_START_DAYS, len(fold.days) // 10)
    ends = (lead + (len(fold.days) - lead) * at // count for at in range(1, count + 1))
    own, *others = (fold.days[start:stop] for start, stop in pairwise((0, *ends)))
    begun = [in_process(partial(issue_days_apart, setup, fold.load, days)) for days in others]
    issued = [issue_days(setup, fold.models, progress(own, "Backtest"), threads=1)]
    # The days of a process that died are issued here, which gives either their rows or the cause.
    return issued + [
        answer.result() or issue_days(setup, fold.models, days, settings.threads)
        for answer, days in zip(begun, others, strict=True)
    ]


def _hourly_history(store: Store, zone: Zone, index: Index) -> pl.DataFrame:
    """All of it, read some years at a time."""
    years = [int(month[:4]) for month in index.months]
    starts = [
        datetime(year, 1, 1, tzinfo=UTC) for year in range(min(years), max(years) + 1 + _YEARS_AT_ONCE, _YEARS_AT_ONCE)
    ]
    pieces = (read_history(store, zone, *period)[0] for period in pairwise(starts))
    return pl.concat(map(hourly_series, pieces), how="diagonal")


def _check_period(today: date, first: date, last: date) -> None:
    check_period(first, last)
    if last > today:
        raise InputError(f"--to {last} has not begun, so there is nothing to score. Use `egf-batch forecast` for it.")
    if (last - first).days >= MAX_DAYS:
        raise InputError(f"A backtest covers at most {MAX_DAYS} days. Split the period.")


def _cost(name: str, done: Sequence[Fold], timed: Sequence[tuple[Fold, View]], leads: int) -> Cost:
    """An ensemble costs what its members do."""
    members = [member for member in needed_for([name]) if member in done[0].models]
    trained = [member for member in members if member in done[0].training_s]
    training_s = fmean(sum(fold.training_s[member] for member in trained) for fold in done) if trained else None
    times_ms = [_cpu_ms([fold.models[member] for member in members], Inputs(view, leads)) for fold, view in timed]
    return Cost(training_s, median(times_ms) if times_ms else None)


def _cpu_ms(models: Sequence[Model], inputs: Inputs) -> float:
    """On inputs of their own: in the backtest itself, whichever model runs first pays for what all of them share."""
    batch, started = Batch((inputs,)), time.thread_time()
    for model in models:
        model.predict(batch)
    return 1000 * (time.thread_time() - started)

"""Backtests, profiles and pages."""

from pathlib import Path

from egf_batch.api.arguments import (
    Address,
    Clock,
    Day,
    Names,
    Resolution,
    as_day,
    as_names,
    as_page,
    as_table_file,
    day_or_none,
)
from egf_batch.api.request import as_request
from egf_batch.api.runs import read_run
from egf_batch.api.wording import public
from egf_batch.evaluation import conditions as departures
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError
from egf_batch.models.catalogue import DEFAULT_MODELS
from egf_batch.pipelines import backtest as backtesting
from egf_batch.pipelines import profile as profiling
from egf_batch.pipelines import report as reporting
from egf_batch.pipelines.backtest import Backtest
from egf_batch.publishing.output import write_page, write_table
from egf_batch.publishing.resolution import at_resolution, check_resolution
from egf_batch.publishing.runs import Run
from egf_batch.report.run import run_page
from egf_batch.settings import Config, load_settings


class Conditions(departures.Conditions):
    """How a backtest departs from the daily job: `every`, `refit_every`, `effort`, `without` and `late_hours`."""

    __post_init__ = public(departures.Conditions.__post_init__)


@public
def backtest(
    first: Day,
    last: Day,
    *,
    days: int = 1,
    issue_time: Clock = EVENING,
    models: Names = DEFAULT_MODELS,
    pslp_profiles: int = Request.pslp_profiles,
    model_version: str | None = None,
    every: int = 1,
    refit_every: int | None = None,
    effort: float = 1.0,
    without: Names = (),
    late_hours: int = 0,
    conditions: departures.Conditions | None = None,
    output: Address | None = None,
    resolution: Resolution = "15min",
    report: Address | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Backtest:
    """Issue each day's forecast as the daily job would have: `leaderboard`, `scores`, and the lazy `forecasts`.

    `conditions` holds `every` to `late_hours` as one. `resolution` is that of `output`.
    """
    loaded = load_settings(store, zone, settings)
    request, today = as_request(days, issue_time, models, pslp_profiles), loaded.today()
    file, page = as_table_file(output) if output else None, as_page(report) if report else None
    check_resolution(resolution)
    spelled_out = Conditions(every, refit_every, effort, as_names(without), late_hours)
    if conditions and spelled_out != Conditions():
        raise InputError("conditions= holds --every, --refit-every, --effort, --without and --late. Give it or them.")
    conditions = conditions or spelled_out
    result = backtesting.backtest(loaded, as_day(first, today), as_day(last, today), request, model_version, conditions)
    if file:
        write_table(at_resolution(result.forecasts, resolution), file, loaded.zone)
    if page:
        write_page(reporting.backtest_report(loaded, result, request, conditions), page)
    return result


@public
def profile(
    first: Day | None = None,
    last: Day | None = None,
    *,
    report: Address | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> profiling.Profile:
    """How whole and how hard the history is; `series` has one row for each."""
    loaded, page = load_settings(store, zone, settings), as_page(report) if report else None
    result = profiling.profile(loaded, day_or_none(first, loaded.today()), day_or_none(last, loaded.today()))
    if page:
        write_page(reporting.profile_report(loaded, result), page)
    return result


@public
def make_report(
    output: Address,
    *,
    date: Day | None = None,
    issue_time: Clock | None = None,
    model_version: str | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Path:
    """The `report` command: write a published run, or a model version, as one page."""
    if model_version is None:
        return write_report(read_run(date, issue_time=issue_time, store=store, zone=zone, settings=settings), output)
    if date or issue_time:
        raise InputError("--model-version shows a version, not a run. Leave out --date and --issue-time.")
    return write_model_report(model_version, output, store=store, zone=zone, settings=settings)


@public
def write_report(run: Run, path: Address) -> Path:
    """Write a run, published or not, as one page that works offline."""
    if not isinstance(run, Run):
        raise InputError("A report needs a whole run. Take it from forecast_run() or read_run().")
    write_page(run_page(run), page := as_page(path))
    return page


@public
def write_model_report(
    version: str,
    path: Address,
    *,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Path:
    """Write the loss curves of a model version, or of `latest`, as one page."""
    write_page(reporting.version_report(load_settings(store, zone, settings), version), page := as_page(path))
    return page

"""The commands as functions. `import egf_batch` offers all of them.

`store` is a folder or `s3://bucket/prefix` and `zone` a name such as `DE-LU`; both default as on the command line.
Dates are local days of the zone, and periods include both ends. A time of issue is German time in every zone.
An expected failure is an `InputError`, or a `TemporaryError` if a retry may help.
"""

import datetime as dt
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from egf_batch.evaluation.conditions import Conditions
from egf_batch.grid.days import YEARS, check_period
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import find_zone
from egf_batch.models.catalogue import DEFAULT_MODELS
from egf_batch.pipelines import backtest as backtesting
from egf_batch.pipelines import export, published
from egf_batch.pipelines import fetch as fetching
from egf_batch.pipelines import forecast as forecasting
from egf_batch.pipelines import import_files as importing
from egf_batch.pipelines import profile as profiling
from egf_batch.pipelines import report as reporting
from egf_batch.pipelines import train as training
from egf_batch.pipelines import window as advising
from egf_batch.pipelines.backtest import Backtest
from egf_batch.pipelines.issuing import Request
from egf_batch.pipelines.output import write_page
from egf_batch.pipelines.service import find_version
from egf_batch.publishing.resolution import at_resolution, check_resolution
from egf_batch.publishing.runs import Run
from egf_batch.registry.versions import read_files
from egf_batch.report.run import run_page
from egf_batch.settings import load_settings
from egf_batch.sources import simulated

log = logging.getLogger(__name__)

Address = str | os.PathLike[str]
Day = dt.date | str
Clock = dt.time | str
Names = str | Iterable[str]  # a list, or "a,b"
Resolution = Literal["15min", "1h"]


def forecast(
    date: Day | None = None,
    *,
    days: int = 1,
    issue_time: Clock = EVENING,
    models: Names = DEFAULT_MODELS,
    offline: bool = False,
    publish: bool = True,
    resolution: Resolution = "15min",
    store: Address | None = None,
    zone: str | None = None,
) -> pl.DataFrame:
    """The daily job: fetch, forecast `days` days from `date` (default: tomorrow) on, publish, and give the table."""
    check_resolution(resolution)
    run = forecast_run(
        date, days=days, issue_time=issue_time, models=models, offline=offline, publish=publish, store=store, zone=zone
    )
    return _table_of(replace(run, forecast=forecasting.first_days(run, days)), resolution)


def forecast_run(
    date: Day | None = None,
    *,
    days: int = 1,
    issue_time: Clock = EVENING,
    models: Names = DEFAULT_MODELS,
    offline: bool = False,
    publish: bool = True,
    store: Address | None = None,
    zone: str | None = None,
) -> Run:
    """As `forecast`, but with the run's `manifest`, `inputs` and `placement` beside its `forecast`.

    A run that replaces a longer one has as many days as that one.
    """
    request = _request(days, issue_time, models)
    settings, day = load_settings(store, zone), _day_or_none(date)
    outcome = forecasting.forecast(settings, day, request, offline=offline, publishing=publish)
    if (placement := outcome.run.placement) and placement.note:
        log.warning("The run is stored in %s. %s", outcome.run.manifest["prefix"], placement.note)
    _check_token(outcome.token_rejected, "The run was published" if outcome.published else "The run was made")
    return outcome.run


def read_forecast(
    date: Day | None = None,
    *,
    issue_time: Clock | None = None,
    resolution: Resolution = "15min",
    store: Address | None = None,
    zone: str | None = None,
) -> pl.DataFrame:
    """The table of the newest published run, or of the one that starts on `date`. `issue_time` picks an edition."""
    return _table_of(read_run(date, issue_time=issue_time, store=store, zone=zone), resolution)


def read_run(
    date: Day | None = None, *, issue_time: Clock | None = None, store: Address | None = None, zone: str | None = None
) -> Run:
    """As `read_forecast`, but with the run's `manifest` and `inputs`. The files are checked against their checksums."""
    edition = None if issue_time is None else _clock(issue_time)
    return published.published_run(load_settings(store, zone), _day_or_none(date), edition)


def window(
    hours: float = 3,
    date: Day | None = None,
    *,
    between: tuple[Clock, Clock] | None = None,
    store: Address | None = None,
    zone: str | None = None,
) -> advising.Advice:
    """The hours with the least CO2 per kWh in the published forecasts, on `date` or in all the time ahead.

    `caveats` says what to know about the runs behind them.
    """
    if between is not None and (isinstance(between, str) or len(between) != 2):
        raise InputError(f"between is {between!r}. Give two local times, such as ('08:00', '20:00').")
    limits = None if between is None else (_clock(between[0]), _clock(between[1]))
    advice = advising.window(load_settings(store, zone), hours, _day_or_none(date), limits)
    for caveat in advice.caveats:
        log.warning("%s", caveat)
    return advice


def train(
    until: Day | None = None,
    *,
    models: Names | None = None,
    offline: bool = False,
    search: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    store: Address | None = None,
    zone: str | None = None,
) -> training.Trained:
    """Fit on the days before `until` (default: all), export, and store a version. Needs the `train` extra."""
    if not 0.01 <= effort <= 10 or seed < 0:
        raise InputError(
            f"effort is {effort} and seed is {seed}. Give an effort of 0.01 to 10 and a seed of 0 or more."
        )
    settings, names = load_settings(store, zone), None if models is None else _names(models)
    trained = training.train(
        settings, _day_or_none(until), names, offline=offline, search=search, seed=seed, effort=effort
    )
    _check_token(trained.token_rejected, f"Version {trained.version.id} was trained")
    return trained


def model_files(version: str = "latest", *, store: Address | None = None, zone: str | None = None) -> dict[str, bytes]:
    """A model version as it was exported: its ONNX graphs and JSON files by name."""
    settings = load_settings(store, zone)
    found = find_version(settings, version).version
    by_model = (read_files(settings.store, settings.zone, found, model) for model in found.models)
    return {name: data for files in by_model for name, data in files.items()}


def backtest(
    first: Day,
    last: Day,
    *,
    days: int = 1,
    issue_time: Clock = EVENING,
    models: Names = DEFAULT_MODELS,
    model_version: str | None = None,
    conditions: Conditions | None = None,
    report: Address | None = None,
    store: Address | None = None,
    zone: str | None = None,
) -> Backtest:
    """Issue each day's forecast as the daily job would have: `leaderboard`, `scores`, and the lazy `forecasts`."""
    settings, request, page = (
        load_settings(store, zone),
        _request(days, issue_time, models),
        _page(report) if report else None,
    )
    conditions = conditions or Conditions()
    result = backtesting.backtest(settings, _day(first), _day(last), request, model_version, conditions)
    if page:
        write_page(reporting.backtest_report(settings, result, request, conditions), page)
    return result


def load_history(
    first: Day | None = None,
    last: Day | None = None,
    *,
    signals: bool = False,
    resolution: Resolution = "15min",
    store: Address | None = None,
    zone: str | None = None,
) -> pl.DataFrame:
    """The history as one wide table. With `signals`, also CO2 intensity, renewable share and residual load."""
    table = export.load_history(load_settings(store, zone), _day_or_none(first), _day_or_none(last), signals=signals)
    return at_resolution(table, resolution)


def import_files(
    *paths: Address, force: bool = False, undo: bool = False, store: Address | None = None, zone: str | None = None
) -> importing.Imported:
    """Read downloaded files or wide tables into the history: all of them, or none.

    What contradicts the history is refused unless `force` is set. `undo` takes back the last import instead.
    """
    if undo:
        if paths or force:
            raise InputError("undo takes back the last import, whatever its files. Call import_files(undo=True).")
        return importing.undo(load_settings(store, zone))
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Give one or more paths, each as an argument of its own: import_files(*paths).")
    return importing.import_files(load_settings(store, zone), [Path(path).expanduser() for path in paths], force=force)


def fetch(
    first: Day | None = None,
    last: Day | None = None,
    *,
    source: Literal["entsoe", "smard"] | None = None,
    store: Address | None = None,
    zone: str | None = None,
) -> fetching.Fetched:
    """Download into the history (default: ten weeks up to tomorrow). What arrived before a failure is kept."""
    fetched = fetching.fetch(load_settings(store, zone), _day_or_none(first), _day_or_none(last), source)
    if fetched.problems:
        raise fetched.update.failure()
    return fetched


def profile(
    first: Day | None = None,
    last: Day | None = None,
    *,
    report: Address | None = None,
    store: Address | None = None,
    zone: str | None = None,
) -> profiling.Profile:
    """How whole and how hard the history is; `series` has one row for each."""
    settings, page = load_settings(store, zone), _page(report) if report else None
    result = profiling.profile(settings, _day_or_none(first), _day_or_none(last))
    if page:
        write_page(reporting.profile_report(settings, result), page)
    return result


def write_report(run: Run, path: Address) -> Path:
    """Write a run, published or not, as one page that works offline."""
    if not isinstance(run, Run):
        raise InputError("A report needs a whole run. Take it from forecast_run() or read_run().")
    write_page(run_page(run), page := _page(path))
    return page


def write_model_report(version: str, path: Address, *, store: Address | None = None, zone: str | None = None) -> Path:
    """Write the loss curves of a model version, or of `latest`, as one page."""
    write_page(reporting.version_report(load_settings(store, zone), version), page := _page(path))
    return page


def simulate(first: Day, last: Day, *, seed: int = 0) -> pl.DataFrame:
    """A wide table of a simulated grid, which only the zone SIMULATED imports. Nothing in it was measured."""
    check_period(_day(first), _day(last))
    return simulated.simulate(find_zone("SIMULATED"), _day(first), _day(last), seed).with_columns(simulated=True)


def _table_of(run: Run, resolution: str) -> pl.DataFrame:
    """The table alone does not show that its run is degraded."""
    if reasons := run.manifest["degraded"]:
        log.warning(
            "The run of %s for %s is degraded: %s.", run.manifest["zone"], run.manifest["date"], "; ".join(reasons)
        )
    return at_resolution(run.forecast, resolution)


def _check_token(rejected: bool, done: str) -> None:
    if rejected:
        raise InputError(
            f"{done} without new data: ENTSO-E did not accept the token. Set ENTSOE_API_KEY to a valid one."
        )


def _request(days: int, issue_time: Clock, models: Names) -> Request:
    if not isinstance(days, int):
        raise InputError(f"days is {days!r}. Give a whole number.")
    return Request(days, _clock(issue_time), _names(models))


def _names(names: Names) -> tuple[str, ...]:
    return tuple(names.split(",") if isinstance(names, str) else names)


def _day(day: Day) -> dt.date:
    with suppress(ValueError):
        parsed = dt.date.fromisoformat(day) if isinstance(day, str) else day
        # A datetime is a date to Python, but which local day it falls on depends on the zone.
        if isinstance(parsed, dt.date) and not isinstance(parsed, dt.datetime) and parsed.year in YEARS:
            return parsed
    raise InputError(f"{day!r} is not a day of the years {YEARS[0]} to {YEARS[-1]}. Give a date or 'YYYY-MM-DD'.")


def _day_or_none(day: Day | None) -> dt.date | None:
    return None if day is None else _day(day)


def _clock(clock: Clock) -> dt.time:
    with suppress(ValueError):
        parsed = dt.time.fromisoformat(clock.zfill(5) if ":" in clock else clock) if isinstance(clock, str) else clock
        if isinstance(parsed, dt.time) and not (parsed.tzinfo or parsed.second or parsed.microsecond):
            return parsed
    raise InputError(f"{clock!r} is not a time of day. Give 'HH:MM' with no time zone, such as '18:30'.")


def _page(path: Address) -> Path:
    """Checked before the work, so that none is lost."""
    page = Path(path).expanduser()
    if page.suffix.lower() not in (".html", ".htm") or not page.parent.is_dir():
        raise InputError(f"Cannot write a page to {page}. Name a .html file in a folder that exists.")
    return page

"""The daily job."""

import datetime as dt
import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from egf_batch.api.arguments import (
    Address,
    Clock,
    Day,
    Names,
    Resolution,
    ZoneList,
    as_table_file,
    as_whole_number,
    day_or_none,
)
from egf_batch.api.request import as_request
from egf_batch.api.runs import table_of
from egf_batch.api.wording import for_python, public
from egf_batch.api.zones import check_all_done, zones_for
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import FORECAST_SCHEMA
from egf_batch.models.catalogue import DEFAULT_MODELS
from egf_batch.pipelines import forecast as pipeline
from egf_batch.pipelines.forecast import Issued
from egf_batch.publishing.output import write_table
from egf_batch.publishing.resolution import at_resolution, check_resolution
from egf_batch.publishing.runs import Run
from egf_batch.publishing.text import as_text
from egf_batch.runner import logs
from egf_batch.runner.metrics import run_gauges
from egf_batch.runner.schedule import on_market_clock
from egf_batch.runner.workers import Done, sleep
from egf_batch.runner.zones import Results, Zones
from egf_batch.settings import Config, Settings, load_settings
from egf_batch.sources.catalogue import token_rejection

log = logging.getLogger(__name__)

_MAX_WAIT = dt.timedelta(hours=12)
_FETCHING_AT_ONCE = 4  # zones; they mostly wait for the source


@public
def forecast(
    date: Day | None = None,
    *,
    days: int = 1,
    issue_time: Clock = EVENING,
    models: Names = DEFAULT_MODELS,
    pslp_profiles: int = Request.pslp_profiles,
    issue_timezone: str | ZoneInfo | None = None,
    offline: bool = False,
    publish: bool = True,
    scheduled: bool = False,
    wait: int | dt.timedelta = 0,
    output: Address | None = None,
    resolution: Resolution = "15min",
    shard: tuple[int, int] | None = None,
    metrics_dir: Address | None = None,
    pushgateway: str | None = None,
    store: Address | None = None,
    zone: str | ZoneList | None = None,
    settings: Config | None = None,
) -> pl.DataFrame:
    """The daily job: fetch, forecast `days` days from `date` (default: tomorrow) on, publish, and give the table.

    `scheduled` makes the edition that was last due, unless it is there. `wait` is how long after the time of issue a
    late driver is waited for, in minutes. Several zones give one table.
    """
    check_resolution(resolution)
    file, request = as_table_file(output) if output else None, as_request(days, issue_time, models, pslp_profiles)
    zones = zones_for(store, zone, settings, shard, metrics_dir, pushgateway)
    results = DailyJob.of(date, request, issue_timezone, offline, publish, scheduled, wait).run(zones)
    _log_placements(results)
    if file:
        write_forecasts(results, days, file, resolution)
    runs = [replace(issued.run, forecast=pipeline.first_days(issued.run, days)) for _, issued in results.values]
    table = pl.concat([table_of(run, resolution) for run in runs]) if runs else None
    check_all_done(zones, results, table)
    return pl.DataFrame(schema=FORECAST_SCHEMA) if table is None else table


@public
def forecast_run(
    date: Day | None = None,
    *,
    days: int = 1,
    issue_time: Clock = EVENING,
    models: Names = DEFAULT_MODELS,
    pslp_profiles: int = Request.pslp_profiles,
    issue_timezone: str | ZoneInfo | None = None,
    offline: bool = False,
    publish: bool = True,
    scheduled: bool = False,
    wait: int | dt.timedelta = 0,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Run:
    """As `forecast` for one zone, but with the run's `manifest`, `inputs` and `placement` beside its `forecast`.

    A run that replaces a longer one has as many days as that one.
    """
    request = as_request(days, issue_time, models, pslp_profiles)
    zones = Zones([load_settings(store, zone, settings)], several=False)
    results = DailyJob.of(date, request, issue_timezone, offline, publish, scheduled, wait).run(zones)
    _log_placements(results)
    runs = [issued.run for _, issued in results.values]
    check_all_done(zones, results, runs[0] if runs else None)
    return runs[0]


@dataclass(frozen=True)
class DailyJob:
    """What `forecast` does in each zone. It can be sent to another process."""

    date: Day | None
    request: Request
    timezone: ZoneInfo | None  # of the time of issue, if not the market's
    offline: bool
    publish: bool
    scheduled: bool
    wait: dt.timedelta

    @staticmethod
    def of(
        date: Day | None,
        request: Request,
        timezone: str | ZoneInfo | None,
        offline: bool,
        publish: bool,
        scheduled: bool,
        wait: int | dt.timedelta,
    ) -> "DailyJob":
        longest = wait if isinstance(wait, dt.timedelta) else dt.timedelta(minutes=as_whole_number("--wait", wait))
        if not dt.timedelta(0) <= longest <= _MAX_WAIT:
            raise InputError(f"--wait is {wait}. Choose 0 to {_MAX_WAIT // dt.timedelta(minutes=1)} minutes.")
        try:
            clock = ZoneInfo(timezone) if isinstance(timezone, str) else timezone
        except (KeyError, ValueError, OSError):
            raise InputError(f"{timezone!r} is not a time zone. Write one like Europe/Berlin.") from None
        return DailyJob(date, request, clock, offline, publish, scheduled, longest)

    def run(self, zones: Zones) -> Results[Issued]:
        # A command's runs are named as its log lines are.
        work = partial(self._issue, logs.run_id() if zones.owns_process else None)
        at_once = 1 if self.offline else _FETCHING_AT_ONCE
        return zones.run(f"forecast-{self.request.issue}", work, at_once, every_core=True)

    def _issue(self, run_id: str | None, settings: Settings) -> Done[Issued]:
        request, first = self.request, day_or_none(self.date, settings.today())
        if self.timezone:
            issue_day = first - DAY if first else settings.today()
            request = replace(request, issue_time=on_market_clock(request.issue_time, self.timezone, issue_day))
        issued = pipeline.forecast(
            settings,
            first,
            request,
            offline=self.offline,
            publishing=self.publish,
            scheduled=self.scheduled,
            wait=self.wait,
            sleep=sleep,
            run_id=run_id,
        )
        manifest = issued.run.manifest
        facts = {
            name: manifest.get(name) for name in ("date", "issue", "status", "degraded", "backfill", "fetch_problems")
        }
        logs.event(issued.whereabouts(settings.store), **facts)
        gauges = run_gauges(manifest) if issued.published and "ensemble" in manifest["models"] else {}
        if not issued.token_rejected:
            return Done(issued, gauges)
        done = "published" if issued.published else "made"
        return Done(issued, gauges, InputError(f"The run was {done}, but {token_rejection(manifest['publisher'])}"))


def write_forecasts(results: Results[Issued], days: int, output: Path, resolution: str) -> None:
    """The zones' tables as one file. In a CSV, each zone's rows get `time_local` on its own clock."""
    tables = []
    for settings, issued in results.values:
        table = at_resolution(pipeline.first_days(issued.run, days).lazy(), resolution)
        tables.append(as_text(table, settings.zone) if output.suffix.lower() == ".csv" else table)
    if tables:
        write_table(pl.concat(tables), output)


def _log_placements(results: Results[Issued]) -> None:
    for _, issued in results.values:
        if (placement := issued.run.placement) and placement.note:
            log.warning("The run is stored in %s. %s", issued.run.manifest["prefix"], for_python(placement.note))

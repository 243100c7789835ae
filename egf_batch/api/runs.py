"""Reading what was published."""

import logging
import os

import polars as pl

from egf_batch.api.arguments import Address, Clock, Day, Resolution, as_clock, as_table_file, day_or_none
from egf_batch.api.wording import public
from egf_batch.grid.errors import InputError
from egf_batch.pipelines import replay as replaying
from egf_batch.pipelines import window as advising
from egf_batch.publishing.advice import Advice
from egf_batch.publishing.output import write_table
from egf_batch.publishing.published import published_run
from egf_batch.publishing.resolution import at_resolution
from egf_batch.publishing.runs import Run
from egf_batch.settings import Config, Settings, load_settings

log = logging.getLogger(__name__)


@public
def read_forecast(
    date: Day | None = None,
    *,
    issue_time: Clock | None = None,
    resolution: Resolution = "15min",
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> pl.DataFrame:
    """The table of the newest published run, or of the one that starts on `date`. `issue_time` picks an edition."""
    return table_of(read_run(date, issue_time=issue_time, store=store, zone=zone, settings=settings), resolution)


@public
def read_run(
    date: Day | None = None,
    *,
    issue_time: Clock | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Run:
    """As `read_forecast`, but with the run's `manifest` and `inputs`. The files are checked against their checksums."""
    edition = None if issue_time is None else as_clock(issue_time)
    loaded = load_settings(store, zone, settings)
    return published_run(loaded.store, loaded.zone, loaded.now(), day_or_none(date, loaded.today()), edition)


@public
def window(
    hours: float = 3,
    date: Day | None = None,
    *,
    between: tuple[Clock, Clock] | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Advice:
    """The hours with the least CO2 per kWh in the published forecasts, on `date` or in all the time ahead.

    `caveats` says what to know about the runs behind them.
    """
    advice = advise(load_settings(store, zone, settings), hours, date, between)
    for caveat in advice.caveats:
        log.warning("%s", caveat)
    return advice


def advise(settings: Settings, hours: float, date: Day | None, between: tuple[Clock, Clock] | None) -> Advice:
    """`window` for a caller that shows the caveats itself."""
    if between is not None and (isinstance(between, str) or len(between) != 2):
        raise InputError(f"--between is {between!r}. Give two local times, such as ('08:00', '20:00').")
    limits = None if between is None else (as_clock(between[0]), as_clock(between[1]))
    return advising.window(settings, hours, day_or_none(date, settings.today()), limits)


@public
def replay(
    run: Address | None = None,
    *,
    date: Day | None = None,
    output: Address | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> replaying.Replay:
    """Make a published run again from its stored inputs: the one in the folder `run`, of `date`, or the newest.

    One that comes out differently raises.
    """
    file = as_table_file(output) if output else None
    loaded = load_settings(store, zone, settings)
    result = replaying.replay(loaded, day_or_none(date, loaded.today()), os.fspath(run) if run else None)
    if file:
        write_table(result.forecast, file, loaded.zone)
    if not result.same:
        raise InputError(
            f"{result.prefix} comes out differently, by up to {result.largest_difference:g}. "
            "Replay it with the release that its manifest names."
        ).after(result)
    return result


def table_of(run: Run, resolution: str) -> pl.DataFrame:
    """The table alone does not show that its run is degraded."""
    if reasons := run.manifest["degraded"]:
        log.warning(
            "The run of %s for %s is degraded: %s.", run.manifest["zone"], run.manifest["date"], "; ".join(reasons)
        )
    return at_resolution(run.forecast, resolution)

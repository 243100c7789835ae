"""`window`: when to run a flexible load."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time

import polars as pl

from egf_batch.grid.days import DAY, STEP, at_local, day_start, days_from, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import FORECAST_SCHEMA
from egf_batch.history.view import MAX_LEAD_DAYS
from egf_batch.publishing.folders import read_manifest
from egf_batch.publishing.slots import best_runs
from egf_batch.registry.choice import rolled_back
from egf_batch.registry.versions import read_registry
from egf_batch.settings import Settings
from egf_batch.signals.window import Window, cleanest_window
from egf_batch.store.base import side_by_side
from egf_batch.store.documents import DamagedError

_MAX_HOURS = 24 * MAX_LEAD_DAYS


@dataclass(frozen=True)
class Advice:
    """The marks are of all the runs that were searched: a wrong number elsewhere moves the window too."""

    window: Window
    issued_at: datetime  # of the oldest forecast inside the window
    in_sample: bool
    searched: tuple[datetime, datetime]
    status: str  # ok or degraded
    degraded: tuple[str, ...]  # the reasons
    backfill: bool
    age_days: int  # from the day of `issued_at` to today, or to the past day that was asked for
    old: bool  # a daily job would have issued a newer one
    caveats: tuple[str, ...]  # all of this in sentences


def window(
    settings: Settings, hours: float, day: date | None = None, between: tuple[time, time] | None = None
) -> Advice:
    """The cleanest stretch of a local day or of all the time ahead. `between` may run past midnight.

    Only a day that is over is searched whole; otherwise the search begins now.
    """
    zone, now = settings.zone, settings.now()
    if not (0 < hours <= _MAX_HOURS and float(4 * hours).is_integer()):
        raise InputError(f"--hours is {hours:g}. Give whole quarter hours, from 0.25 to {_MAX_HOURS}.")
    opens, closes = between or (time(0), time(0))
    overnight = closes <= opens
    start, end = now, day_start(settings.today() + DAY * (MAX_LEAD_DAYS + 1), zone)
    if day:
        start, end = at_local(day, opens, zone), at_local(day + DAY * overnight, closes, zone)
        if day >= settings.today() or end > now:
            start = max(start, now)
            if start == now and end - now < STEP * 4 * hours:
                over = "Those hours are over" if end <= now else f"No {hours:g} hours are left of that time"
                raise InputError(f"{over} on {day}. Leave --date out to search all the time ahead.")
    clock = pl.col("time").dt.convert_time_zone(zone.timezone).dt.time()
    begun, not_over = clock >= opens, clock < closes
    intensity = newest_forecast(settings, "co2_intensity", day or settings.today()).filter(
        pl.col("time").is_between(start, end - STEP), (begun | not_over) if overnight else (begun & not_over)
    )
    if intensity.is_empty():
        raise InputError(
            f"No published run of {zone.name} covers {day or 'the time ahead'}. "
            f"Run `egf-batch forecast{f' --date {day}' if day else ''}` first."
        )
    found = cleanest_window(intensity, int(4 * hours))
    if found is None:
        raise InputError(f"No {hours:g} hours in a row are forecast in that time. Lower --hours, or widen --between.")
    return _advice(settings, found, intensity, min(day or date.max, settings.today()))


def newest_forecast(settings: Settings, series: str, day: date) -> pl.DataFrame:
    """The ensemble's newest word on each quarter hour, from the runs that start within a week of a day.

    Each row also has its run's `prefix`, `status` and `backfill`.
    """

    def starting_on(start: date) -> pl.DataFrame | None:
        tables = [
            table.filter(model="ensemble", series=series).with_columns(
                pl.lit(run[name]).alias(name) for name in ("prefix", "status", "backfill")
            )
            for run, table in best_runs(settings.store, settings.zone, start)
        ]
        return pl.concat(tables, how="diagonal").unique("time", keep="last") if tables else None

    starts = days_from(day - DAY * (MAX_LEAD_DAYS - 1), 2 * MAX_LEAD_DAYS)
    tables = [table for table in side_by_side(starting_on, starts) if table is not None]
    rows = pl.concat(tables, how="diagonal") if tables else pl.DataFrame(schema=FORECAST_SCHEMA)
    return rows.sort("time", "issued_at").unique("time", keep="last", maintain_order=True)


def _advice(settings: Settings, found: Window, rows: pl.DataFrame, asked_on: date) -> Advice:
    issued_at = rows.filter(pl.col("time").is_between(found.start, found.end, "left"))["issued_at"].sort()[0]
    age_days = max((asked_on - local_day(issued_at, settings.zone)).days, 0)
    reasons = _reasons(settings, rows)
    old, in_sample, backfill = age_days > 1, rows["in_sample"].any(), rows["backfill"].any()
    caveats = {
        f"The forecast is degraded: {'; '.join(reasons)}.": bool(reasons),
        f"The forecast is {age_days} days old. Run `egf-batch forecast`, and check `egf-batch status`.": old,
        "The forecast is a backfill: it was made after its day began.": backfill,
        "The forecast is in-sample: its models were trained on days after the time of issue.": in_sample,
    }
    return Advice(
        window=found,
        issued_at=issued_at,
        in_sample=in_sample,
        searched=(rows["time"][0], rows["time"][-1] + STEP),
        status="degraded" if reasons else "ok",
        degraded=reasons,
        backfill=backfill,
        age_days=age_days,
        old=old,
        caveats=tuple(text for text, holds in caveats.items() if holds),
    )


def _reasons(settings: Settings, rows: pl.DataFrame) -> tuple[str, ...]:
    """Why the runs behind these rows were degraded, or have become so since."""
    registry, reasons = read_registry(settings.store, settings.zone), []
    for prefix, status in rows.select("prefix", "status").unique(maintain_order=True).rows():
        own = [] if status == "ok" else ["the manifest with the reasons is gone"]
        with suppress(DamagedError):  # the slot is enough to advise on, and old runs may have been expired
            manifest = read_manifest(settings.store, prefix)
            withdrawn = [id_ for id_ in manifest["model_versions"].values() if rolled_back(registry, id_)]
            own = [*manifest["degraded"], *(f"model version {id_} has been rolled back since" for id_ in withdrawn)]
        reasons += own
    return tuple(dict.fromkeys(reasons))

"""What the published runs say about the coming hours, and how far to trust them."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

import polars as pl

from egf_batch.grid.days import DAY, STEP, days_from, local_day
from egf_batch.grid.tables import FORECAST_SCHEMA
from egf_batch.grid.zones import Zone
from egf_batch.history.view import MAX_LEAD_DAYS
from egf_batch.publishing.folders import read_manifest
from egf_batch.publishing.seats import best_runs
from egf_batch.registry.choice import rolled_back
from egf_batch.registry.versions import read_registry
from egf_batch.signals.window import Window
from egf_batch.store import Store
from egf_batch.store.base import side_by_side
from egf_batch.store.documents import DamagedError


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


def newest_forecast(store: Store, zone: Zone, series: str, day: date) -> pl.DataFrame:
    """The ensemble's newest word on each quarter hour, from the runs that start within a week of a day.

    Each row also has its run's `prefix`, `status` and `backfill`.
    """

    def starting_on(start: date) -> pl.DataFrame | None:
        tables = [
            table.filter(model="ensemble", series=series).with_columns(
                prefix=pl.lit(run["prefix"]), status=pl.lit(run["status"]), backfill=pl.lit(run["backfill"])
            )
            for run, table in best_runs(store, zone, start)
        ]
        return pl.concat(tables, how="diagonal").unique("time", keep="last") if tables else None

    starts = days_from(day - DAY * (MAX_LEAD_DAYS - 1), 2 * MAX_LEAD_DAYS)
    tables = [table for table in side_by_side(starting_on, starts) if table is not None]
    rows = pl.concat(tables, how="diagonal") if tables else pl.DataFrame(schema=FORECAST_SCHEMA)
    return rows.sort("time", "issued_at").unique("time", keep="last", maintain_order=True)


def advice_on(store: Store, zone: Zone, found: Window, rows: pl.DataFrame, asked_on: date) -> Advice:
    issued_at = rows.filter(pl.col("time").is_between(found.start, found.end, "left"))["issued_at"].sort()[0]
    age_days = max((asked_on - local_day(issued_at, zone)).days, 0)
    reasons = _reasons(store, zone, rows)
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


def _reasons(store: Store, zone: Zone, rows: pl.DataFrame) -> tuple[str, ...]:
    """Why the runs behind these rows were degraded, or have become so since."""
    registry, reasons = read_registry(store, zone), []
    for prefix, status in rows.select("prefix", "status").unique(maintain_order=True).rows():
        own = [] if status == "ok" else ["the manifest with the reasons is gone"]
        with suppress(DamagedError):  # the seat is enough to advise on, and old runs may have been expired
            manifest = read_manifest(store, prefix)
            withdrawn = [id_ for id_ in manifest["model_versions"].values() if rolled_back(registry, id_)]
            own = [*manifest["degraded"], *(f"model version {id_} has been rolled back since" for id_ in withdrawn)]
        reasons += own
    return tuple(dict.fromkeys(reasons))

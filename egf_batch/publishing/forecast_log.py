"""The forecast log: an edition's day-ahead forecasts of the last weeks in one file, which the track record scores.

The seats cannot serve for this: that would be a read for each day, and some of them hold backfills.
"""

import logging
from datetime import date

import polars as pl

from egf_batch.evaluation.track_record import DAYS, logged_rows
from egf_batch.grid.days import DAY
from egf_batch.grid.zones import Zone
from egf_batch.publishing.ranking import completed, merit, pointer_of
from egf_batch.publishing.records import Pointer
from egf_batch.publishing.runs import Run
from egf_batch.store import Store
from egf_batch.store.base import update
from egf_batch.store.documents import DamagedError, from_parquet, parquet_note, to_json, to_parquet

log = logging.getLogger(__name__)


def read_forecast_log(store: Store, zone: Zone, issue: str) -> pl.DataFrame:
    key = _key(zone, issue)
    blob = store.get(key)
    return _parse(blob.data if blob else None, store.address(key))[0]


def enter_in_forecast_log(store: Store, zone: Zone, run: Run) -> None:
    """Enter a published run if it counts: made before its day began, out of sample, and the best such of that day."""
    pointer, key = pointer_of(run.manifest), _key(zone, run.manifest["issue"])
    day = date.fromisoformat(pointer["date"])
    if pointer["backfill"] or pointer["in_sample"] or "ensemble" not in run.manifest["models"]:
        return
    new = logged_rows(run.forecast, day)
    if new.is_empty():  # its first day lies further ahead than tomorrow
        return
    oldest = day - DAY * (DAYS + 1)

    def enter(old: bytes | None) -> bytes | None:
        rows, runs = _parse(old, store.address(key))
        if pointer["date"] in runs and merit(runs[pointer["date"]]) >= merit(pointer):
            return None
        kept = [] if rows.is_empty() else [rows.filter(pl.col("date") >= oldest, pl.col("date") != day)]
        runs = {its_day: run for its_day, run in runs.items() if its_day >= oldest.isoformat()}
        return to_parquet(pl.concat([*kept, new]), runs=to_json({"runs": runs | {pointer["date"]: pointer}}).decode())

    update(store, key, enter)


def _key(zone: Zone, issue: str) -> str:
    return f"track/zone={zone.name}/{issue}.parquet"


def _parse(data: bytes | None, address: str) -> tuple[pl.DataFrame, dict[str, Pointer]]:
    """The rows, and by day the pointer of the run that they are from."""
    if data is not None:
        try:
            runs = parquet_note(data, "runs", address)["runs"]
            return from_parquet(data, address), {day: completed(run, address) for day, run in runs.items()}
        except DamagedError:
            log.warning("%s is damaged, so the track record starts again.", address)
    return pl.DataFrame(), {}

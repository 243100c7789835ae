"""How the published day-ahead forecasts of the last weeks came out, and whether that is drifting."""

from datetime import date
from typing import TypedDict

import polars as pl

from egf_batch.evaluation.actuals import actuals
from egf_batch.evaluation.metrics import scores, with_actuals
from egf_batch.grid.quantities import GENERATION, OPERATOR_FORECASTS, SERIES
from egf_batch.grid.tables import LEVEL_COLUMNS
from egf_batch.grid.zones import Zone
from egf_batch.signals.derived import MixSignals
from egf_batch.store.documents import Document

DAYS = 28
_RECENT_DAYS = 7
_MIN_DAYS = 14  # fewer say more about the weather than about the model
_MAX_RISE = 1.75  # of the recent error over that of the days before
_MAX_OVER_PERSISTENCE = 1.1
_COVERAGE_LIMITS = (65, 93)  # per cent, for the 80 % band
_KEPT_LEVELS = ("q10", "value", "q90")

Scores = dict[tuple[date, str, str], Document]  # by day, model and series


class TrackRecord(TypedDict):
    days: list[Document]  # each day's scores
    total: Document
    drift: list[str]  # what is off, as clauses


def logged_rows(forecast: pl.DataFrame, day: date) -> pl.DataFrame:
    """The rows of a forecast that the track record needs, in small types."""
    ours = pl.col("model") == "ensemble"
    rows = forecast.filter(
        pl.col("lead_days") == 1,
        ours | pl.col("model").is_in(["tso", "persistence"]),
        pl.col("series").is_in([*SERIES, "co2_intensity"]),
    )
    bands = pl.when(ours).then(pl.col("q10", "q90")).cast(pl.Float32)
    return rows.select(pl.lit(day).alias("date"), "model", "series", "time", pl.col("value").cast(pl.Float32), bands)


def track_record(
    logged: pl.DataFrame, history: pl.DataFrame, zone: Zone, signals: MixSignals, today: date
) -> TrackRecord:
    """Score the `logged_rows` of the `DAYS` before today against a wide table. The runbook describes the result.

    The table should lack the values that cannot be true: a source's fault is not the forecast's error.
    """
    by_key: Scores = {}
    if not logged.is_empty():
        past = logged.filter((today - pl.col("date")).dt.total_days().is_between(1, DAYS))
        unkept = (pl.lit(None, pl.Float32).alias(name) for name in LEVEL_COLUMNS if name not in _KEPT_LEVELS)
        measured = with_actuals(past.lazy().with_columns(unkept), actuals(history, zone, signals))
        rows = scores(measured, ["date", "model", "series"]).iter_rows(named=True)
        by_key = {(row["date"], row["model"], row["series"]): row for row in rows}
    days = sorted({day for day, _, _ in by_key})
    recent = [day for day in days if (today - day).days <= _RECENT_DAYS]
    total = _summary(by_key, days)
    return {
        "days": [{"date": day.isoformat(), **_summary(by_key, [day])} for day in days],
        "total": total,
        "drift": _drift(total, _summary(by_key, recent), _summary(by_key, sorted({*days} - {*recent}))),
    }


def _summary(by_key: Scores, days: list[date]) -> Document:
    def rows(model: str, names: tuple[str, ...], on: list[date] = days) -> list[Document]:
        return [by_key[day, model, name] for day in on for name in names if (day, model, name) in by_key]

    def mix_error(model: str) -> float | None:
        error_mw, mean_mw = (_mean(rows(model, GENERATION), column) for column in ("mae", "mean"))
        return round(100 * error_mw / mean_mw, 2) if error_mw is not None and mean_mw else None

    beside_operators = {}
    for name in OPERATOR_FORECASTS:
        if both := [day for day in days if (day, "tso", name) in by_key and (day, "ensemble", name) in by_key]:
            ours, theirs = (_mean(rows(model, (name,), both), "mae") for model in ("ensemble", "tso"))
            beside_operators[name] = {"mae_mw": ours, "operators_mae_mw": theirs}
    return {
        "day_count": len(days),
        "mix_error_%": mix_error("ensemble"),
        "persistence_mix_error_%": mix_error("persistence"),
        "load_mae_mw": _mean(rows("ensemble", ("load",)), "mae"),
        "co2_mae_g_per_kwh": _mean(rows("ensemble", ("co2_intensity",)), "mae"),
        "cover80_%": _mean(rows("ensemble", SERIES), "cover80_%"),
        "beside_operators": beside_operators,
    }


def _mean(rows: list[Document], column: str) -> float | None:
    known = [row for row in rows if row[column] is not None]
    count = sum(row["count"] for row in known)
    return round(sum(row[column] * row["count"] for row in known) / count, 2) if count else None


def _drift(total: Document, recent: Document, before: Document) -> list[str]:
    if total["day_count"] < _MIN_DAYS:
        return []
    found, period = [], f"over {total['day_count']} days"
    now, then = recent["mix_error_%"], before["mix_error_%"]
    if now and then and recent["day_count"] > _RECENT_DAYS // 2 and now > _MAX_RISE * then:
        found.append(f"the mix error of the last week is {now:.1f} %, after {then:.1f} % in the weeks before")
    ours, naive = total["mix_error_%"], total["persistence_mix_error_%"]
    if ours and naive and ours > _MAX_OVER_PERSISTENCE * naive:
        found.append(f"the mix error {period} is {ours:.1f} %, worse than persistence with {naive:.1f} %")
    covered = total["cover80_%"]
    if covered is not None and not _COVERAGE_LIMITS[0] <= covered <= _COVERAGE_LIMITS[1]:
        found.append(f"the 80 % band held {covered:.0f} % of the measurements {period}")
    return found

"""A run, sorted for the sections of its page."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

import polars as pl

from egf_batch.evaluation.actuals import actuals
from egf_batch.grid.days import DAY, day_start, days_from, local_day
from egf_batch.grid.zones import Zone
from egf_batch.history.view import PAST_DAYS
from egf_batch.publishing.runs import Run
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.window import Window, cleanest_window
from egf_batch.store.documents import Document

WINDOW_HOURS = 3


@dataclass(frozen=True)
class Day:
    """What the foremost model says about one day."""

    date: date
    series: dict[str, pl.DataFrame]
    outlook: Document  # empty without the ensemble

    def mean(self, series: str) -> float | None:
        return float(self.series[series]["value"].to_numpy().mean()) if series in self.series else None

    def probability(self, event: str) -> float | None:
        probability: float | None = self.outlook.get("probabilities", {}).get(event)
        return probability

    @cached_property
    def window(self) -> Window | None:
        intensity = self.series.get("co2_intensity")
        return None if intensity is None else cleanest_window(intensity, 4 * WINDOW_HOURS)


class Outline:
    def __init__(self, run: Run, zone: Zone) -> None:
        self.zone, self.manifest, self.inputs, self._forecast = zone, run.manifest, run.inputs, run.forecast
        self.first = date.fromisoformat(run.manifest["date"])
        self.issued_at = datetime.fromisoformat(run.manifest["issued_at"])
        self.models: list[str] = run.forecast["model"].unique(maintain_order=True).to_list()
        self.model = foremost(self.models)
        own = run.forecast.filter(model=self.model)
        self.series = by_column(own, "series")
        outlooks = {entry["date"]: entry for entry in run.manifest.get("outlook") or []}
        self.days = [
            Day(day, by_column(self._of_day(own, day), "series"), outlooks.get(day.isoformat(), {}))
            for day in days_from(self.first, run.manifest["days"])
        ]
        self.issue_day = local_day(self.issued_at, zone)
        self.first_day_hours = (day_start(self.first + DAY, zone) - day_start(self.first, zone)) // timedelta(hours=1)

    def first_day_by_model(self) -> dict[tuple[str, ...], pl.DataFrame]:
        """By series and model."""
        return self._of_day(self._forecast, self.first).partition_by("series", "model", as_dict=True)

    def measured(self) -> pl.DataFrame:
        """As far as it was public at the time of issue."""
        weeks = self.inputs.filter(pl.col("time").is_between(self.issued_at - DAY * PAST_DAYS, self.issued_at))
        measured = actuals(weeks, self.zone, MixSignals.from_document(self.manifest))
        return measured.filter(pl.col("time") >= day_start(self.issue_day - DAY * 7, self.zone))

    def _of_day(self, rows: pl.DataFrame, day: date) -> pl.DataFrame:
        start, end = day_start(day, self.zone), day_start(day + DAY, self.zone)
        return rows.filter(pl.col("time").is_between(start, end, "left"))


def foremost(models: list[str]) -> str:
    """The model that a page is about. The operators forecast only four series, so they come last."""
    return min(models, key=lambda name: (name != "ensemble", name == "tso"))


def by_column(rows: pl.DataFrame, column: str) -> dict[str, pl.DataFrame]:
    return {name: part for (name,), part in rows.partition_by(column, as_dict=True).items()}

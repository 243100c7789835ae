"""What a run's ensemble means, day by day, as the manifest states it."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import date

import numpy as np
import polars as pl

from egf_batch.forecasting.forecaster import Forecast
from egf_batch.grid.arrays import Floats
from egf_batch.grid.days import DAY, STEP, stamp
from egf_batch.grid.tables import MEDIAN
from egf_batch.grid.thresholds import Thresholds
from egf_batch.history.view import TODAY
from egf_batch.signals.events import EVENTS, event_probabilities
from egf_batch.signals.window import cleanest_window
from egf_batch.store.documents import Document

_WINDOW_QUARTER_HOURS = 12


def outlook(forecast: Forecast, table: pl.DataFrame, order: tuple[str, ...], thresholds: Thresholds) -> list[Document]:
    """One entry per delivery day. `table` is the run's forecast table."""
    issue_day: date = forecast.inputs.view.days[TODAY]
    chances = event_probabilities(
        forecast.quantiles["ensemble"][..., MEDIAN], forecast.hindcasts, forecast.inputs.reported, thresholds
    )
    days = []
    for (lead,), rows in table.filter(model="ensemble").group_by("lead_days", maintain_order=True):
        window = cleanest_window(rows.filter(series="co2_intensity"), _WINDOW_QUARTER_HOURS)
        days.append(
            {
                "date": (issue_day + DAY * lead).isoformat(),
                "probabilities": _rounded(dict(zip(EVENTS, chances[:, lead - 1], strict=True)), 3),
                "cleanest_3h": window and asdict(window) | {"start": stamp(window.start), "end": stamp(window.end)},
                "marginal": _marginal_spells(rows.filter(series="marginal_rank"), order),
            }
        )
    return days


def listed_explanation(parts: Mapping[str, Floats], names: tuple[str, ...]) -> Document:
    """By series, then by group of inputs."""
    by_name = {name: _rounded({group: part[row] for group, part in parts.items()}, 2) for row, name in enumerate(names)}
    return {name: groups for name, groups in by_name.items() if len(groups) == len(parts) and name != "marginal_rank"}


def _marginal_spells(ranks: pl.DataFrame, order: tuple[str, ...]) -> list[Document]:
    spells = ranks.group_by(pl.col("value").rle_id().alias("spell"), maintain_order=True).agg(
        start=pl.col("time").first(), end=pl.col("time").last() + STEP, rank=pl.col("value").first().cast(pl.Int64)
    )
    return [
        {"start": stamp(start), "end": stamp(end), "rank": rank, "technology": order[rank]}
        for _, start, end, rank in spells.rows()
    ]


def _rounded(values: Mapping[str, float], digits: int) -> dict[str, float]:
    return {name: round(float(value), digits) for name, value in values.items() if np.isfinite(value)}

"""Which model is best for the mix, by how much, and whether that is more than luck."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from egf_batch.evaluation.metrics import BANDS, PINBALL, REPEATABLE
from egf_batch.evaluation.significance import diebold_mariano
from egf_batch.grid.quantities import GENERATION
from egf_batch.models.catalogue import FAMILIES

REFERENCE = "pslp"

_SCHEMA = {
    "lead_days": pl.Int8,
    "model": pl.String,
    "inputs": pl.String,
    "days": pl.Int64,
    **dict.fromkeys(("mix_error_%", "skill_%", "pinball_%", "cover80_%", "p_vs_pslp", "p_vs_best"), pl.Float64),
    **dict.fromkeys(("training_s", "forecast_ms"), pl.Float64),
}


@dataclass(frozen=True)
class Cost:
    training_s: float | None  # on the clock
    forecast_ms: float | None  # of CPU, for one view and without calibration


def daily_losses(measured_rows: pl.LazyFrame) -> pl.DataFrame:
    """Sums over all generation series in MW, by model, lead and moment of issue."""
    actual = pl.col("actual")
    return (
        measured_rows.filter(pl.col("series").is_in(GENERATION), pl.col("model").cast(pl.String) != "tso")
        .group_by("model", "lead_days", "issued_at")
        .agg(
            error=(pl.col("value") - actual).abs().sum(),
            pinball=PINBALL.sum(),
            generation=actual.sum(),
            covered=(actual.is_between(*BANDS[80]) & pl.col("running")).sum(),
            running=pl.col("running").sum(),
        )
        .with_columns(pl.col("model").cast(pl.String), REPEATABLE)
        .sort("issued_at", "model", "lead_days")
        .collect(engine="streaming")
    )


def leaderboard(daily: pl.DataFrame, costs: Mapping[str, Cost]) -> pl.DataFrame:
    """One row for each lead and each model in `costs`, the best first.

    Only the days that all models have forecast count, so that none gains by failing on a hard one.
    """
    common = daily.filter(pl.len().over("lead_days", "issued_at") == pl.col("model").n_unique())
    rows: list[dict[str, Any]] = []
    for (lead,), of_lead in common.sort("lead_days", maintain_order=True).group_by("lead_days", maintain_order=True):
        by_model = {model: days for (model,), days in of_lead.group_by("model")}
        errors = {model: days["error"].to_numpy() for model, days in by_model.items()}
        ranked = sorted((model for model in costs if model in errors), key=lambda model: errors[model].sum())
        for model in ranked:
            total = by_model[model].select(pl.exclude("model", "issued_at").sum()).row(0, named=True)
            rivals = {"p_vs_pslp": REFERENCE, "p_vs_best": ranked[0]}
            rows.append(
                {
                    "lead_days": lead,
                    "model": model,
                    "inputs": FAMILIES[model].inputs,
                    "days": len(errors[model]),
                    "mix_error_%": _per_cent(total["error"], total["generation"]),
                    "skill_%": _skill(total["error"], errors[REFERENCE].sum() if REFERENCE in errors else 0),
                    "pinball_%": _per_cent(total["pinball"], total["generation"]),
                    "cover80_%": _per_cent(total["covered"], total["running"]),
                    **{
                        column: diebold_mariano(errors[model], errors[rival], lead).p_value
                        for column, rival in rivals.items()
                        if rival != model and rival in errors
                    },
                    **vars(costs[model]),
                }
            )
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)


def with_skill(scores: pl.DataFrame) -> pl.DataFrame:
    """Add `skill_%` to scores by model, series and lead: how much of the reference's MAE a model saves."""
    reference = pl.col("mae").filter(pl.col("model").cast(pl.String) == REFERENCE).first().over("series", "lead_days")
    return scores.with_columns(pl.when(reference > 0).then(100 * (1 - pl.col("mae") / reference)).alias("skill_%"))


def _per_cent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


def _skill(error: float, reference_error: float) -> float | None:
    return _per_cent(reference_error - error, reference_error)

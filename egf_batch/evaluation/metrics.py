"""Scores of forecast rows against what was measured."""

import polars as pl

from egf_batch.grid.quantities import GENERATION
from egf_batch.grid.tables import LEVEL_COLUMNS, LEVELS

BANDS = {50: ("q25", "q75"), 80: ("q10", "q90"), 90: ("q05", "q95")}
_ACTUAL = pl.col("actual")
_MISS = pl.col("value") - _ACTUAL
# Below this share of its mean a series stands still, like solar at night: any interval covers it, and no ratio holds.
_IDLE = 0.02
_SHORTFALLS = {level: _ACTUAL - pl.col(column) for level, column in zip(LEVELS, LEVEL_COLUMNS, strict=True)}
# A row's pinball loss, as the mean over the levels.
PINBALL = pl.sum_horizontal(
    (miss * (level - (miss < 0).cast(pl.Float64)) for level, miss in _SHORTFALLS.items()), ignore_nulls=False
) / len(LEVELS)
# Polars' threads add up in whichever order they finish, which would change a score's last digits from run to run.
REPEATABLE = pl.selectors.float().round_sig_figs(9)


def with_actuals(rows: pl.LazyFrame, actuals: pl.DataFrame) -> pl.LazyFrame:
    """The rows that have been measured, with `actual` and `running`. `actuals` is a wide table."""
    series_type = rows.collect_schema()["series"]
    long = (
        actuals.lazy()
        .unpivot(index="time", variable_name="series", value_name="actual")
        .with_columns(pl.col("series").cast(series_type, strict=False), _ACTUAL.fill_nan(None))
        .drop_nulls()
        .with_columns(running=_ACTUAL.abs() > _IDLE * _ACTUAL.abs().mean().over("series"))
    )
    return rows.join(long, on=["time", "series"])


def scores(measured_rows: pl.LazyFrame, by: list[str]) -> pl.DataFrame:
    """MAE, RMSE and pinball loss in the series' unit; MAPE and the coverage of each band in per cent.

    MAPE is given only for series that stay well above zero. Coverage counts the time in which a series runs.
    """
    return (
        measured_rows.group_by(by)
        .agg(
            *(
                (100 * _ACTUAL.is_between(pl.col(low), pl.col(high)).filter("running").mean()).alias(f"cover{band}_%")
                for band, (low, high) in BANDS.items()
            ),
            mae=_MISS.abs().mean(),
            rmse=(_MISS**2).mean().sqrt(),
            mape=100 * (_MISS / _ACTUAL).abs().mean(),
            pinball=PINBALL.mean(),
            mean=_ACTUAL.mean(),
            least=_ACTUAL.min(),
            count=pl.len(),
        )
        .with_columns(pl.when(pl.col("least") > 0.1 * pl.col("mean")).then("mape").alias("mape_%"))
        .select(*by, "mae", "rmse", "mape_%", "pinball", *(f"cover{band}_%" for band in BANDS), "mean", "count")
        .with_columns(REPEATABLE)
        .sort(by)
        .collect(engine="streaming")
    )


def mix_errors(by_series: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """`mix_error_%` from `scores` by series: absolute error summed over generation, as a share of generation."""
    generation = by_series.filter(pl.col("series").cast(pl.String).is_in(GENERATION), pl.col("model") != "tso")
    share = 100 * (pl.col("mae") * pl.col("count")).sum() / (pl.col("mean") * pl.col("count")).sum()
    return generation.group_by(by).agg(share.alias("mix_error_%")).with_columns(REPEATABLE).sort(by)

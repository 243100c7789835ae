"""A backtest's forecasts beside what happened. The rows are day-ahead, with `actual` and the local `date`."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
from markupsafe import Markup

from egf_batch.evaluation.leaderboard import REFERENCE
from egf_batch.grid.quantities import GENERATION
from egf_batch.grid.zones import Zone
from egf_batch.report.charts import HOUR, Axis, Chart, Layer, Values, day_axis, figures, time_axis, with_bands
from egf_batch.report.html import Section, paragraph, table, with_bar
from egf_batch.report.outline import by_column
from egf_batch.report.styles import DRAWN, FORECAST, MEASURED, line_styles
from egf_batch.report.words import amount, dated, name_of, number
from egf_batch.signals.derived import UNITS

_WORST_LISTED, _WORST_DRAWN = 8, 4
_HOURLY_DAYS = 14  # a longer period is drawn in daily means
_LAG_HOURS = 8 * 24
_BINS = 20  # on either side of zero
_MISS = pl.col("actual") - pl.col("value")


def worst_days(zone: Zone, rows: pl.DataFrame, model: str) -> Section:
    generation = rows.filter(pl.col("series").is_in(GENERATION))
    by_series = generation.group_by("date", "series").agg(
        error=_MISS.abs().sum(), total=pl.col("actual").sum(), mae=_MISS.abs().mean(), bias=-_MISS.mean()
    )
    days = by_series.group_by("date").agg(
        pl.col("series", "mae", "bias").sort_by("error").last(), share=100 * pl.sum("error") / pl.sum("total")
    )
    worst = days.filter(pl.col("share").is_finite()).sort("share", "date", descending=True).head(_WORST_LISTED).rows()
    if not worst or model == "tso":
        return Section("Worst days", "", [])
    listing = [
        [
            f"{day:%a} {dated(day)}",
            with_bar(number(share, 1), share / (worst[0][-1] or 1)),
            name_of(series),
            number(mae),
            number(bias, signed=True),
        ]
        for day, series, mae, bias, share in worst
    ]
    charts = [
        _beside(time_axis(zone, day, 1), generation.filter(date=day, series=series), series, "time", dated(day))
        for day, series, *_ in worst[:_WORST_DRAWN]
    ]
    header = ["Day", "Mix error, %", "Most of it from", "Its MAE, MW", "Its bias, MW"]
    return Section(
        "Worst days",
        f"The worst days of {model}",
        [table(header, listing, [2]), paragraph("Bias is forecast less actual."), figures(*charts, size="small")],
    )


def against_actual(zone: Zone, rows: pl.DataFrame, model: str) -> Section:
    axis, key = _period_axis(zone, rows)
    by_series = by_column(rows, "series")
    charts = [
        _beside(axis, by_series[name], name, key)
        for name in DRAWN
        if name in by_series and (by_series[name]["actual"] != 0).any()
    ]
    if key == "date":  # the mean of a day's quantiles is no interval for its mean
        charts = [replace(chart, layers=[each for each in chart.layers if each.kind != "band"]) for chart in charts]
    means = "Hourly means" if key == "time" else "Means of whole days, within which errors partly cancel"
    parts = [paragraph(f"{model}, day-ahead. {means}."), figures(*charts, size="small")]
    return Section("Against actual", "Forecast against actual", parts)


def residuals(zone: Zone, rows: pl.DataFrame, model: str) -> Section:
    """What the load profile leaves over, and whether that has a pattern for a better model to find."""
    load = by_column(rows.filter(series="load").with_columns(miss=_MISS), "model")
    title = "What PSLP leaves over"
    if REFERENCE not in load:
        return Section("Residuals", title, [paragraph("This needs a zone with load, and pslp among --models.")])
    compared = {name: load[name] for name in (model, REFERENCE) if name in load}
    styles = line_styles(compared, REFERENCE)
    axis, key = _period_axis(zone, load[REFERENCE])
    first, last = _ends(load[REFERENCE])
    hourly = time_axis(zone, first, (last - first).days + 1, HOUR)
    lags = Axis("number", "Lag, hours", min(_LAG_HOURS, hourly.count // 2) + 1)
    reach_mw = float(np.quantile(np.abs(load[REFERENCE]["miss"].to_numpy()), 0.99))
    width_mw = float(f"{max(reach_mw / _BINS, 1):.1g}")
    bins = Axis("number", "Residual, MW", 2 * _BINS + 1, -_BINS * width_mw, width_mw)

    def lines(values: Mapping[str, Values]) -> list[Layer]:
        return [Layer("line", styles[name], each) for name, each in values.items()]

    charts = [
        Chart("Over time", "MW", axis, lines({name: axis.means(own, "miss", key) for name, own in compared.items()})),
        Chart(
            "Distribution",
            "% of quarter hours",
            bins,
            lines({name: _shares(own["miss"], width_mw) for name, own in compared.items()}),
            note=f"in bins of {amount(width_mw, 'MW')}; the outermost hold all beyond",
        ),
        Chart(
            "Autocorrelation",
            "correlation",
            lags,
            lines({name: autocorrelation(hourly.means(own, "miss"), lags.count) for name, own in compared.items()}),
        ),
    ]
    note = (
        "The residual is actual load less its day-ahead forecast. Correlation at a day and beyond is a pattern that "
        "another model can learn from the residuals."
    )
    parts: list[Markup] = [paragraph(note), figures(*charts, size="small")]
    return Section("Residuals", title, parts)


def autocorrelation(values: Values, lags: int) -> Values:
    """For the lags 0 to `lags` - 1, each over the pairs in which both values are known."""
    centred = values - np.nanmean(values)
    result = np.full(lags, np.nan)
    for lag in range(lags):
        known = np.isfinite(centred[lag:] + centred[: len(centred) - lag])
        later, earlier = centred[lag:][known], centred[: len(centred) - lag][known]
        if known.sum() >= 12 and (scale := np.sqrt((later @ later) * (earlier @ earlier))):
            result[lag] = later @ earlier / scale
    return result


def _shares(misses_mw: pl.Series, width_mw: float) -> Values:
    bins = np.clip(np.round(misses_mw.to_numpy() / width_mw), -_BINS, _BINS).astype(np.int64) + _BINS
    return np.asarray(100 * np.bincount(bins, minlength=2 * _BINS + 1) / len(bins), np.float64)


def _beside(axis: Axis, rows: pl.DataFrame, series: str, key: str, note: str = "") -> Chart:
    layers = [
        *with_bands(axis, rows, FORECAST, key),
        Layer("line", MEASURED, axis.means(rows, "actual", key)),
    ]
    return Chart(name_of(series), UNITS.get(series, "MW"), axis, layers, note=note, from_zero=series != "load")


def _ends(rows: pl.DataFrame) -> tuple[date, date]:
    first, last = rows.select(first=pl.min("date"), last=pl.max("date")).row(0)
    return first, last


def _period_axis(zone: Zone, rows: pl.DataFrame) -> tuple[Axis, str]:
    """The axis, and the column that places a row on it."""
    first, last = _ends(rows)
    days = (last - first).days + 1
    return (
        (time_axis(zone, first, days, HOUR), "time") if days <= _HOURLY_DAYS else (day_axis(zone, first, last), "date")
    )

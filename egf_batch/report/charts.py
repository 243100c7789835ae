"""Charts as data. The page's script draws them with BokehJS."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Literal

import numpy as np
import polars as pl
from markupsafe import Markup
from numpy.typing import NDArray

from egf_batch.evaluation.metrics import BANDS
from egf_batch.grid.days import DAY, STEP, day_start
from egf_batch.grid.zones import Zone
from egf_batch.report.html import joined
from egf_batch.report.styles import BAND_OPACITY, FORECAST, LOAD, STACK, Style, source_style
from egf_batch.report.words import digits_for

Values = NDArray[np.float64]  # one for each step of an axis, NaN where there is none
HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Axis:
    """Equal steps. Times and days are in seconds since 1970."""

    kind: Literal["time", "day", "number", "name"]
    title: str
    count: int
    first: float = 0
    step: float = 1
    timezone: str = "UTC"
    names: tuple[str, ...] = ()

    def position(self, moment: datetime) -> float:
        return (moment.timestamp() - self.first) / self.step

    def means(self, rows: pl.DataFrame, column: str = "value", key: str = "time") -> Values:
        """For each step, the mean of the rows whose `key` falls into it."""
        keys = rows[key].to_numpy()
        keys = keys.astype("datetime64[s]").astype(np.int64) if keys.dtype.kind == "M" else keys
        steps = ((keys - self.first) // self.step).astype(np.int64)
        values = np.asarray(rows[column].to_numpy(), np.float64)
        known = (steps >= 0) & (steps < self.count) & np.isfinite(values)
        counts = np.bincount(steps[known], minlength=self.count)
        return np.asarray(np.bincount(steps[known], values[known], self.count) / np.where(counts, counts, np.nan))


@dataclass(frozen=True)
class Layer:
    kind: Literal["stack", "line", "points", "band"]
    style: Style
    values: Values
    upper: Values | None = None  # of a band


@dataclass(frozen=True)
class Mark:
    """A shaded stretch of the axis, or a rule if it has no length."""

    start: float
    end: float
    label: str = ""
    colour: str = "muted"


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    axis: Axis
    layers: Sequence[Layer]
    marks: Sequence[Mark] = ()
    note: str = ""
    from_zero: bool = True


def time_axis(zone: Zone, first: date, days: int, step: timedelta = STEP) -> Axis:
    start, end = day_start(first, zone), day_start(first + DAY * days, zone)
    clocks = "/".join(dict.fromkeys(f"{moment.astimezone(zone.tz):%Z}" for moment in (start, end - STEP)))
    title = f"Local time, {zone.timezone} ({clocks})"
    return Axis("time", title, (end - start) // step, start.timestamp(), step.total_seconds(), zone.timezone)


def day_axis(zone: Zone, first: date, last: date, most_steps: int = 750) -> Axis:
    """Local days, or weeks if there are too many. Its key is a column of dates."""
    days = (last - first).days + 1
    each = 1 if days <= most_steps else 7 * -(-days // (7 * most_steps))
    title = f"Local days, {zone.timezone}" + (f"; means of {each} days" if each > 1 else "")
    return Axis("day", title, -(-days // each), (first - date(1970, 1, 1)).total_seconds(), each * DAY.total_seconds())


def name_axis(title: str, names: Iterable[str]) -> Axis:
    names = tuple(names)
    return Axis("name", title, len(names), names=names)


def as_values(numbers: Iterable[float | None]) -> Values:
    return np.array(list(numbers), np.float64)


def with_bands(axis: Axis, rows: pl.DataFrame, style: Style = FORECAST, key: str = "time") -> list[Layer]:
    """A forecast's intervals, the widest first, and its median."""
    bands = [
        Layer(
            "band",
            Style(f"{band} % interval", style.colour, opacity=opacity),
            *(axis.means(rows, column, key) for column in BANDS[band]),
        )
        for band, opacity in BAND_OPACITY.items()
    ]
    return [*bands, Layer("line", style, axis.means(rows, key=key))]


def mix_chart(title: str, axis: Axis, by_series: dict[str, pl.DataFrame], key: str = "time") -> Chart:
    """Generation stacked under the load. A source that stands still throughout is left out."""
    sources = {name: axis.means(by_series[name], key=key) for name in STACK if name in by_series}
    layers = [Layer("stack", source_style(name), mw) for name, mw in sources.items() if (mw > 0).any()]
    if "load" in by_series:
        layers.append(Layer("line", LOAD, axis.means(by_series["load"], key=key)))
    return Chart(title, "MW", axis, layers)


def figures(*charts: Chart, size: Literal["tall", "wide", "small"] = "wide") -> Markup:
    """Charts under one legend. Those with nothing to draw are left out."""
    drawn = [(chart, layers) for chart in charts if (layers := _with_values(chart))]
    if not drawn:
        return Markup()
    entries = {layer.style.label: layer for _, layers in drawn for layer in reversed(layers)}
    legend = Markup('<div class="legend">{}</div>').format(joined(map(_legend_entry, entries.values())))
    shared, own = (legend, "") if len(drawn) > 1 else ("", legend)  # a lone chart has it under its title
    return Markup('<div class="figures {}">{}<div class="panels">{}</div></div>').format(
        size, shared, joined(_figure(chart, layers, own) for chart, layers in drawn)
    )


def _with_values(chart: Chart) -> list[Layer]:
    return [layer for layer in chart.layers if np.isfinite(layer.values).any()]


def _legend_entry(layer: Layer) -> Markup:
    style = layer.style
    if layer.kind in ("line", "points"):
        sample = Markup(
            '<svg viewBox="0 0 28 12" aria-hidden="true"><path d="M0 6H28" stroke="var(--{})" stroke-width="{}" '
            'stroke-dasharray="{}"/></svg>'
        ).format(style.colour, style.width, " ".join(map(str, style.dash)) or "none")
    else:
        # Intervals lie on top of each other, so each looks as dark as all the wider ones together.
        shade = sum(other for other in BAND_OPACITY.values() if other <= style.opacity) if layer.kind == "band" else 1
        sample = Markup('<i class="{}" style="background-color:var(--{});opacity:{:.2f}"></i>').format(
            style.hatch or "", style.colour, shade
        )
    return Markup('<button type="button" aria-pressed="{}">{}<span>{}</span></button>').format(
        json.dumps(style.shown), sample, style.label
    )


def _figure(chart: Chart, layers: list[Layer], legend: str) -> Markup:
    values = np.concatenate([layer.values for layer in layers])
    spread = 0 if chart.from_zero else np.nanmax(values) - np.nanmin(values)
    digits = digits_for(float(spread or np.nanmax(np.abs(values))))
    spec = {
        "unit": chart.unit,
        "digits": digits,
        "fromZero": chart.from_zero,
        "axis": vars(chart.axis),
        "marks": [vars(mark) for mark in chart.marks],
        "layers": [_packed(layer, digits) for layer in layers],
    }
    # With "<" spelled out, no name in the data can end its element.
    data = json.dumps(spec, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return Markup(
        '<figure><figcaption><b>{title}</b> <span>{note}</span></figcaption>{legend}<div class="unit">{unit}</div>'
        '<div class="plot" tabindex="0" role="group" aria-label="{label}. The arrow keys read its values."></div>'
        '<div class="axis">{axis}</div><script type="application/json">{data}</script></figure>'
    ).format(
        title=chart.title,
        note=chart.note,
        legend=legend,
        unit=chart.unit,
        label=f"Chart of {chart.title or ', '.join(layer.style.label for layer in layers)}, in {chart.unit}",
        axis=chart.axis.title,
        data=Markup(data),
    )


def _packed(layer: Layer, digits: int) -> dict[str, Any]:
    """Rounded, and without the empty steps at either end."""
    first, last = np.flatnonzero(np.isfinite(layer.values))[[0, -1]].tolist()

    def numbers(values: Values) -> list[float | None]:
        rounded = values[first : last + 1].round(digits).tolist()
        return [None if value != value else value if digits else int(value) for value in rounded]

    upper = None if layer.upper is None else numbers(layer.upper)
    return {"kind": layer.kind, **vars(layer.style), "offset": first, "values": numbers(layer.values), "upper": upper}

"""A history's page: its series and their gaps."""

from datetime import UTC, datetime, time

import polars as pl
from markupsafe import Markup

from egf_batch.grid.days import STEP, local_day
from egf_batch.grid.zones import Zone
from egf_batch.report.charts import HOUR, Axis, Chart, Layer, Mark, day_axis, figures, mix_chart
from egf_batch.report.html import Section, paragraph, table, tiles
from egf_batch.report.page import Origin, page
from egf_batch.report.styles import BAND_OPACITY, Style
from egf_batch.report.words import amount, counted, name_of, number, period, when

_MOST_STEPS = 400
_LISTED_GAPS = 20
_RANGE = Style("Daily low to high", "accent", opacity=BAND_OPACITY[50])
_MEAN = Style("Mean", "accent", width=1.5)

Gap = tuple[datetime, datetime]


def profile_page(origin: Origin, history: pl.DataFrame, series: pl.DataFrame, noise_ratio: float | None) -> str:
    """`history` is the wide table that `series` is the profile of."""
    zone, names = origin.zone, series["series"].to_list()
    first, last = (local_day(history["time"][end], zone) for end in (0, -1))
    axis = day_axis(zone, first, last, _MOST_STEPS)
    by_day = history.group_by(date=pl.col("time").dt.convert_time_zone(zone.timezone).dt.date())
    daily = {name: by_day.agg(value=pl.mean(name), low=pl.min(name), high=pl.max(name)) for name in names}
    gaps = {name: _gaps(history, name) for name in names}
    charts = [
        Chart(
            name_of(name),
            unit,
            axis,
            [
                Layer("band", _RANGE, *(axis.means(daily[name], end, "date") for end in ("low", "high"))),
                Layer("line", _MEAN, axis.means(daily[name], key="date")),
            ],
            _marks(axis, zone, gaps[name]),
            counted(len(gaps[name]), "gap") if gaps[name] else "no gap",
        )
        for name, unit in series.select("series", "unit").rows()
    ]
    mix = figures(mix_chart("", axis, daily, "date"), size="tall")
    sections = [
        Section("Mix", "Generation and load", [mix, paragraph("A source is left out while it is missing.")]),
        Section("Figures", "Size, coverage and events", _figures(series)),
        Section(
            "Series",
            "Each series",
            [paragraph("Upright red stripes mark where values are missing."), figures(*charts, size="small")],
        ),
        Section("Gaps", "The longest gaps", [_longest(zone, gaps)]),
    ]
    return page(
        origin, "history", period(first, last), "", _summary(series, noise_ratio, (last - first).days + 1), sections
    )


def _summary(series: pl.DataFrame, noise_ratio: float | None, days: int) -> list[Markup]:
    holed = series.filter(pl.col("gaps") > 0).sort("coverage_%")
    if holed.is_empty():
        text = f"All {len(series)} series are complete."
    else:
        name, coverage = holed.select("series", "coverage_%").row(0)
        text = (
            f"Values are missing in {len(holed)} of {len(series)} series. {name_of(name)} lacks the most: it has "
            f"{_coverage(coverage)} % of its values."
        )
    noise = amount(None if noise_ratio is None else 100 * noise_ratio, "%", 1)
    entries = [
        ("Days", number(days), "from first to last"),
        ("Gaps", number(sum(series["gaps"])), "in all series together"),
        ("Longest gap", _duration(max(series["longest_gap_hours"])), "in any series"),
        ("Noise-to-aggregate ratio", noise, "|load \N{MINUS SIGN} generation| over load"),
    ]
    return [paragraph(text, "lead"), tiles(entries if noise_ratio is not None else entries[:-1])]


def _duration(hours: float) -> str:
    return amount(hours / 24, "days") if hours >= 72 else f"{hours:g}\N{NO-BREAK SPACE}h"


def _coverage(percent: float) -> str:
    """A series with a hole never reads 100."""
    return number(percent if percent == 100 else min(percent, 99.99), 2)


def _figures(series: pl.DataFrame) -> list[Markup]:
    rows = (
        [
            f"{name_of(row['series'])}, {row['unit']}",
            number(row["mean"]),
            _coverage(row["coverage_%"]),
            number(row["gaps"]),
            _duration(row["longest_gap_hours"]),
            number(row["events_per_day"], 2),
        ]
        for row in series.to_dicts()
    )
    return [
        table(["Series", "Mean", "Coverage, %", "Gaps", "Longest gap", "Events a day"], rows),
        paragraph("An event is a move between a series' low, middle and high state that lasts over an hour."),
    ]


def _gaps(history: pl.DataFrame, name: str) -> list[Gap]:
    missing = history.select("time", run=pl.col(name).is_null().rle_id()).filter(history[name].is_null())
    spans = missing.group_by("run", maintain_order=True).agg(start=pl.first("time"), end=pl.last("time") + STEP)
    return [(start, end) for _, start, end in spans.rows()]


def _marks(axis: Axis, zone: Zone, gaps: list[Gap]) -> list[Mark]:
    """Gaps that touch on the axis become one mark, so that thousands of them cost no more than a few."""

    def step_of(moment: datetime) -> int:
        return int(axis.position(datetime.combine(local_day(moment, zone), time(0), UTC)))

    marks: list[Mark] = []
    for start, end in gaps:
        first = step_of(start)
        if marks and marks[-1].end >= first:
            first = int(marks.pop().start)
        marks.append(Mark(first, step_of(end - STEP) + 1, colour="alert"))
    return marks


def _longest(zone: Zone, gaps: dict[str, list[Gap]]) -> Markup:
    """Series that share a gap share its row."""
    shared: dict[Gap, list[str]] = {}
    for name, own in gaps.items():
        for gap in own:
            shared.setdefault(gap, []).append(name_of(name))
    rows = (
        [
            ", ".join(names) if len(names := shared[start, end]) <= 2 else f"{names[0]} and {len(names) - 1} more",
            _duration((end - start) / HOUR),
            when(start, zone),
            when(end, zone),
        ]
        for start, end in sorted(shared, key=lambda gap: gap[0] - gap[1])[:_LISTED_GAPS]
    )
    return table(["Series", "Length", "From", "To"], rows, words=[2, 3])

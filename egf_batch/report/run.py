"""A run's page."""

from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.quantities import OPERATOR_FORECASTS
from egf_batch.grid.weather import vintages
from egf_batch.grid.zones import find_zone
from egf_batch.publishing.runs import Run
from egf_batch.report.charts import HOUR, Axis, Chart, Layer, Mark, figures, mix_chart, time_axis, with_bands
from egf_batch.report.health import state_section, track_record_section
from egf_batch.report.html import Section, folded, paragraph, table
from egf_batch.report.outline import WINDOW_HOURS, Day, Outline
from egf_batch.report.page import Origin, page
from egf_batch.report.reasons import reasons_section
from egf_batch.report.styles import DRAWN, FORECAST, LOAD, MEASURED, OPERATORS, Style, line_styles
from egf_batch.report.summary import EVENT_NAMES, banners, event_meanings, summary
from egf_batch.report.words import UNKNOWN, amount, chance, hours, listed, long_day, name_of, number, short_day, when
from egf_batch.signals.derived import UNITS

_MEASURED_DAYS = 2  # the day of issue and the one before


def run_page(run: Run) -> str:
    manifest = run.manifest
    zone = find_zone(manifest["zone"])
    outline = Outline(run, zone)
    weather = bool(vintages(run.inputs.columns))
    origin = Origin(zone, manifest["publisher"], manifest["release"], weather, manifest["flow_tracing"])
    sections = [
        _mix(outline),
        _co2(outline),
        reasons_section(outline),
        _week(outline),
        _series(outline),
        track_record_section(outline),
        state_section(outline),
    ]
    issued = f"Issued {when(outline.issued_at, zone)}."
    return page(
        origin, "electricity forecast", long_day(outline.first), issued, summary(outline), sections, banners(outline)
    )


def _mix(run: Outline) -> Section:
    day = run.days[0]
    chart = mix_chart("", time_axis(run.zone, run.first, 1), day.series)
    if run.model == "tso":
        note = "The operators forecast only load, wind and solar, so this is not the whole mix."
    elif "load" in day.series:
        note = "Where generation and load differ, the rest is trade, pumping, and plants that nobody reports."
    else:
        note = "This zone has no measured load in its history, so load is not forecast."
        if OPERATOR_FORECASTS["load"] in run.inputs.columns:
            style = replace(LOAD, label="Operators' load forecast", dash=OPERATORS.dash)
            stand_in = Layer("line", style, chart.axis.means(run.inputs, OPERATOR_FORECASTS["load"]))
            chart = replace(chart, layers=[*chart.layers, stand_in])
    parts = [figures(chart, size="tall"), paragraph(note), folded("The numbers, hour by hour", _hourly_table(run))]
    return Section("Mix", "Generation and load", parts if chart.layers else [])


def _hourly_table(run: Outline) -> Markup:
    day, axis = run.days[0], time_axis(run.zone, run.first, 1, HOUR)
    names = [name for name in dict.fromkeys(("co2_intensity", "renewable_share", *DRAWN)) if name in day.series]
    columns = [axis.means(day.series[name]).tolist() for name in names]
    starts = [day_start(run.first, run.zone) + HOUR * hour for hour in range(axis.count)]
    return table(
        ["Hour", *(f"{name_of(name)}, {UNITS.get(name, 'MW')}" for name in names)],
        ([hours(at, at + HOUR, run.zone), *map(number, row)] for at, *row in zip(starts, *columns, strict=True)),
    )


def _windows(axis: Axis, days: Sequence[Day], label: str = "") -> list[Mark]:
    found = (day.window for day in days if day.window)
    return [Mark(axis.position(window.start), axis.position(window.end), label, "good") for window in found]


def _co2(run: Outline) -> Section:
    day, axis = run.days[0], time_axis(run.zone, run.first, 1)
    if "co2_intensity" not in day.series:
        return Section("CO₂", "", [])
    layers = with_bands(axis, day.series["co2_intensity"])
    if "co2_intensity_consumed" in day.series:
        consumed = Style("Of consumption, with imports", "line-2", dash=(8, 3, 2, 3))
        layers.append(Layer("line", consumed, axis.means(day.series["co2_intensity_consumed"])))
    chart = Chart("", "g/kWh", axis, layers, _windows(axis, [day], f"Cleanest {WINDOW_HOURS} hours"))
    spells = [
        [hours(spell["start"], spell["end"], run.zone), name_of(spell["technology"])]
        for spell in day.outlook.get("marginal", [])
    ]
    marginal = folded(
        "Which plants would serve one more megawatt",
        paragraph("An estimate from the order of the plants' costs. Nobody publishes the true one."),
        table(["Time", "Marginal technology"], spells, words=[1]),
    )
    note = (
        "Direct emissions per kWh generated in the zone; imports are not counted. An 80 % interval should hold the "
        f"outcome four times in five. Emission factors: {run.manifest['emission_factors']['origin']}."
    )
    return Section("CO₂", "CO₂ intensity", [figures(chart), paragraph(note), marginal if spells else Markup()])


def _week(run: Outline) -> Section:
    if len(run.days) == 1:
        return Section("Days ahead", "", [])
    axis = time_axis(run.zone, run.first, len(run.days), HOUR)
    charts = {name: _banded(run, axis, name) for name in _running(run)}
    intensity = [replace(charts.pop("co2_intensity"), marks=_windows(axis, run.days))] if run.days[0].window else []
    events = [event for event in EVENT_NAMES if any(day.probability(event) is not None for day in run.days)]
    rows = [
        [
            short_day(day.date),
            amount(day.mean("renewable_share"), "%"),
            number(day.mean("co2_intensity")),
            hours(day.window.start, day.window.end, run.zone, named=False) if day.window else UNKNOWN,
            *(chance(day.probability(event)) for event in events),
        ]
        for day in run.days
    ]
    header = ["Day", "Renewable share", "CO₂, g/kWh", f"Cleanest {WINDOW_HOURS} hours"]
    meanings = event_meanings(run)
    parts = [
        paragraph(
            "Hourly means. The operators' forecasts and the price reach only to the first day, so the later days are "
            "much less certain: read them by their intervals."
        ),
        figures(mix_chart("Generation and load", axis, run.series)),
        figures(*(replace(chart, note=f"shaded: each day's cleanest {WINDOW_HOURS} hours") for chart in intensity)),
        table([*header, *(EVENT_NAMES[event] for event in events)], rows),
        paragraph(" ".join(f"{EVENT_NAMES[event]}: the chance that {meanings[event]}." for event in events)),
        folded("Each series over these days", figures(*charts.values(), size="small")),
    ]
    return Section("Days ahead", "The week ahead" if len(run.days) == 7 else f"The {len(run.days)} days ahead", parts)


def _banded(run: Outline, axis: Axis, name: str) -> Chart:
    layers = with_bands(axis, run.series[name])
    return Chart(name_of(name), UNITS.get(name, "MW"), axis, layers, from_zero=name != "load")


def _running(run: Outline) -> list[str]:
    return [name for name in DRAWN if name in run.series and (run.series[name]["value"] != 0).any()]


def _series(run: Outline) -> Section:
    start = run.issue_day - DAY * (_MEASURED_DAYS - 1)
    axis = time_axis(run.zone, start, (run.first - start).days + 1)
    measured, rows = run.measured(), run.first_day_by_model()
    styles = line_styles(run.models, run.model, shown=False)
    styles[run.model] = replace(FORECAST, label=f"Forecast ({run.model})")
    issued = axis.position(run.issued_at)
    charts, running = [], _running(run)
    for name in (name for name in running if (name, run.model) in rows):
        *bands, median = with_bands(axis, rows[name, run.model], styles[run.model])
        others = [
            Layer("line", style, axis.means(rows[name, model]))
            for model, style in styles.items()
            if model != run.model and (name, model) in rows
        ]
        past = [Layer("line", MEASURED, axis.means(measured, name))] if name in measured.columns else []
        unit = UNITS.get(name, "MW")
        note = f"{short_day(run.first)}: {amount(run.days[0].mean(name), unit)} on average"
        layers, marks = [*bands, *others, median, *past], [Mark(issued, issued, "issued")]
        charts.append(Chart(name_of(name), unit, axis, layers, marks, note, from_zero=name != "load"))
    idle = [name_of(name).lower() for name in DRAWN if name in run.series and name not in running]
    hint = " Press a model's name to draw it, or point at a chart for the values of all." * bool(
        {*run.models} - {run.model, "tso"}
    )
    parts = [
        paragraph(f"The last measurements that the run knew, and its forecast.{hint}"),
        figures(*charts, size="small"),
        paragraph(f"Zero throughout: {listed(idle)}." if idle else ""),
    ]
    return Section("Series", "Each series", parts)

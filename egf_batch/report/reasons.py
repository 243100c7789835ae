"""Why the day differs from a usual one."""

from markupsafe import Markup

from egf_batch.forecasting.explanation import USUAL_DAYS
from egf_batch.report.html import Section, folded, paragraph, table, with_bar
from egf_batch.report.outline import Outline
from egf_batch.report.styles import DRAWN
from egf_batch.report.words import amount, name_of, number
from egf_batch.signals.derived import UNITS

_USUAL = "usual day"
_FOREMOST = ("co2_intensity", "renewable_share", "load")
_MOVERS = 4  # the sources that are shown beside those

Parts = dict[str, float]


def reasons_section(run: Outline) -> Section:
    explained: dict[str, Parts] = run.manifest.get("explanation") or {}
    names = [name for name in DRAWN if any(explained.get(name, {}).values())]
    if not names:
        return Section("Why", "", [])
    sources = [name for name in names if name not in (*UNITS, "load")]
    movers = sorted(sources, key=lambda name: -abs(sum(_added(explained[name]).values())))[:_MOVERS]
    shown = [*(name for name in _FOREMOST if name in names), *movers]
    parts = [
        paragraph(_in_words(explained["co2_intensity"]) if "co2_intensity" in names else "", "plain"),
        _table(explained, shown),
        paragraph(
            f"Daily means. A usual day is the mean of the last {USUAL_DAYS}. The groups of inputs are handed to the "
            "ensemble from left to right, so each shows what it adds to those before it. That describes the forecast, "
            "and proves no cause."
            + " These means are over the 24 hours of the clock, so they differ a little from this day's."
            * (run.first_day_hours != 24)
        ),
        folded("The other series", _table(explained, [name for name in names if name not in shown])),
    ]
    return Section("Why", "Why it differs from a usual day", parts)


def _added(parts: Parts) -> Parts:
    return {group: value for group, value in parts.items() if group != _USUAL}


def _in_words(parts: Parts) -> str:
    added = _added(parts)
    change, usual = sum(added.values()), amount(parts[_USUAL], "g/kWh")
    if abs(change) < max(0.03 * parts[_USUAL], 0.5):
        return f"CO₂ intensity is close to the usual {usual}."
    group = max(added, key=lambda group: added[group] * change)
    return (
        f"CO₂ intensity is {amount(abs(change), 'g/kWh')} {'above' if change > 0 else 'below'} the usual {usual}. "
        f"The largest step that way, {amount(abs(added[group]), 'g/kWh')}, comes with the {group}."
    )


def _table(explained: dict[str, Parts], names: list[str]) -> Markup:
    groups = list(_added(next(iter(explained.values()))))
    # All megawatts share one scale, so that a small source's change looks small.
    longest = dict.fromkeys((UNITS.get(name, "MW") for name in explained), 0.0)
    for name, parts in explained.items():
        unit = UNITS.get(name, "MW")
        longest[unit] = max(longest[unit], *map(abs, _added(parts).values()))

    def row(name: str) -> list[str]:
        parts, unit = explained[name], UNITS.get(name, "MW")
        digits = int(unit != "MW" and parts[_USUAL] < 100)
        steps = (
            with_bar(number(parts[group], digits, signed=True), parts[group] / (longest[unit] or 1), signed=True)
            for group in groups
        )
        total = Markup("<b>{}</b>").format(number(sum(parts.values()), digits))
        return [f"{name_of(name)}, {unit}", number(parts[_USUAL], digits), *steps, total]

    return table(["Series", "Usual day", *(group.capitalize() for group in groups), "Forecast"], map(row, names))

"""The top of a run's page: the day in two sentences, and whatever a reader must know before trusting them."""

import re

from markupsafe import Markup

from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.quantities import OPERATOR_FORECASTS, SERIES
from egf_batch.report.html import notice, paragraph, tiles
from egf_batch.report.outline import WINDOW_HOURS, Day, Outline
from egf_batch.report.words import amount, chance, hours, listed, local, name_of, number, short_day

_POSSIBLE, _LIKELY = 0.25, 0.5
_COLUMN_NAMES = re.compile(rf"\b({'|'.join((*SERIES, *OPERATOR_FORECASTS.values()))})\b")
EVENT_NAMES = {"dark_lull": "Dark lull", "renewable_surplus": "Renewable surplus"}


def banners(run: Outline) -> list[Markup]:
    found = []
    if run.manifest["in_sample"]:
        why = "The models were trained on days after the time of issue, so this looks better than a real forecast."
        found.append(notice("alert", "In-sample", why))
    if run.manifest.get("backfill"):
        why = "This run was made after its day began, from the history as it was then. Nobody had it in advance."
        found.append(notice("info", "Backfill", why))
    if run.model != "ensemble":
        found.append(
            notice("warning", "Experiment", f"This run has no ensemble. The figures are those of {run.model}.")
        )
    over = notice("info", "This day is over", "If you expected a newer forecast, check `egf-batch status`.")
    end = day_start(run.first + DAY, run.zone).isoformat()
    return [*found, Markup('<div data-from="{}" hidden>{}</div>').format(end, over)]


def summary(run: Outline) -> list[Markup]:
    return [paragraph(_sentences(run), "lead"), *_faults(run), *_events(run), _clock_change(run), tiles(_tiles(run))]


def event_meanings(run: Outline) -> dict[str, str]:
    limits = run.manifest["thresholds"]
    return {
        "dark_lull": f"wind and solar cover under {limits['dark_lull_percent']:g} % of the day's load",
        "renewable_surplus": (
            f"renewables exceed {limits['surplus_percent']:g} % of load for {limits['surplus_hours']:g} h or more"
        ),
    }


def _sentences(run: Outline) -> str:
    day, said = run.days[0], []
    share, intensity = day.mean("renewable_share"), day.mean("co2_intensity")
    if share is not None and intensity is not None:
        said.append(
            Markup("Renewables supply <b>{}</b> of generation on average, at <b>{}</b>.").format(
                amount(share, "%"), amount(intensity, "g CO₂/kWh")
            )
        )
    elif "load" in day.series:
        said.append(Markup("Load averages <b>{}</b>.").format(amount(day.mean("load"), "MW")))
    if window := day.window:
        said.append(
            Markup("The cleanest {}\N{NO-BREAK SPACE}hours are <b>{}</b>, at {}.").format(
                WINDOW_HOURS, hours(window.start, window.end, run.zone), amount(window.g_per_kwh, "g/kWh")
            )
        )
    else:
        said.append(Markup("This run has no forecast of the whole mix, and so none of CO₂."))
    return Markup(" ").join(said)


def _faults(run: Outline) -> list[Markup]:
    kinds = {
        "Degraded": ("This forecast is less certain than usual.", run.manifest["degraded"]),
        "Fetching failed": ("The run went on with the data it had.", run.manifest.get("fetch_problems")),
        "Drift": (
            "Recent forecasts have been off.",
            record["drift"] if (record := run.manifest.get("track_record")) else None,
        ),
    }
    return [
        notice("alert" if title == "Degraded" else "warning", title, text, [_for_readers(r) for r in reasons])
        for title, (text, reasons) in kinds.items()
        if reasons
    ]


def _for_readers(message: str) -> str:
    """With names for the series, and no address: a page travels further than a log, and one may hold a password."""
    message = re.sub(r"\b[a-z][a-z0-9+]*://\S+", "(address left out)", message, flags=re.IGNORECASE)
    return _COLUMN_NAMES.sub(lambda match: "the operators' " * ("tso" in match[0]) + name_of(match[0]).lower(), message)


def _events(run: Outline) -> list[Markup]:
    found = []
    for event, meaning in event_meanings(run).items():
        probability = run.days[0].probability(event) or 0
        later = [short_day(day.date) for day in run.days[1:] if (day.probability(event) or 0) >= _LIKELY]
        if probability >= _POSSIBLE:
            title = f"{EVENT_NAMES[event]} {'likely' if probability >= _LIKELY else 'possible'}"
            text = f"The chance that {meaning} is {chance(probability)}."
            text += f" Also likely on {listed(later)}." if later else ""
        elif later:
            title, text = f"{EVENT_NAMES[event]} ahead", f"It is likely that {meaning} on {listed(later)}."
        else:
            continue
        found.append(notice("warning" if event == "dark_lull" else "info", title, text))
    return found


def _clock_change(run: Outline) -> Markup:
    if (length := run.first_day_hours) == 24:
        return Markup()
    way, effect = ("back", "one comes twice") if length > 24 else ("forward", "one is skipped")
    return notice("info", f"The clocks go {way}", f"This day has {length} hours, since {effect}.")


def _tiles(run: Outline) -> list[tuple[str, str, str]]:
    day, explained = run.days[0], run.manifest.get("explanation") or {}
    found = []
    for series, label, unit in (("renewable_share", "Renewable share", "%"), ("co2_intensity", "CO₂", "g/kWh")):
        if series in day.series:
            usual = explained.get(series, {}).get("usual day")
            context = _range(day, series) + (f"\nusually {amount(usual, unit)}" if usual is not None else "")
            found.append((label, amount(day.mean(series), unit), context))
    if window := day.window:
        saving = f"{amount(window.saving_percent, '%')} less CO₂ than the day's average"
        found.append((f"Cleanest {WINDOW_HOURS} hours", hours(window.start, window.end, run.zone, named=False), saving))
    if "load" in day.series:
        peak = day.series["load"].sort("value", descending=True).row(0, named=True)
        found.append(("Peak load", amount(peak["value"], "MW"), f"at {local(peak['time'], run.zone):%H:%M %Z}"))
    return found


def _range(day: Day, series: str) -> str:
    values = day.series[series]["value"].to_numpy()
    return f"from {number(values.min())} to {number(values.max())}"

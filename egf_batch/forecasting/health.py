"""Why a run is degraded. It is so only for what a person who acts on its numbers would want to know."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta

import numpy as np

from egf_batch.grid.arrays import first_known, mean_of_known
from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.quantities import DRIVERS, GENERATION, OPERATOR_FORECASTS, SERIES, WEATHER
from egf_batch.history.quality import Finding
from egf_batch.history.view import MIN_LATE_HOURS, PAST_DAYS, TODAY, View

# From this share of the zone's load or generation on, a series degrades the run once it is this many hours late.
_LATE_HOURS_BY_SHARE = {0.02: MIN_LATE_HOURS, 0.001: 24}
_MIN_DRIVER_SHARE = 0.01
_WHAT_IS_WRONG = {
    "impossible": "its values are impossible",
    "spike": "it jumped in a way that it cannot",
    "drop": "it fell in a way that it cannot",
    "stuck": "it repeats one value",
    "copy": "it repeats an earlier day",
    "zeros": "it is zero where it cannot be",
    "scale": "its size does not fit what else is known",
    "shifted": "it does not fit the sun",
    "incomplete": "a part of the day is missing",
}


def input_problems(view: View, findings: Sequence[Finding], unfetched: Collection[str] = ()) -> list[str]:
    """What was due, and what the zone normally has, but is missing or not believed.

    `unfetched` names what the source failed to give. Of those, the history may not know yet whether the zone has them.
    """
    shares = _shares(view)
    never_seen = [name for name in (*SERIES, *DRIVERS) if name in unfetched and name not in shares]
    return [
        *_driver_problems(view, findings, shares),
        *_measurement_problems(view, findings, shares),
        *_absent(view),
        *([f"the first fetch of {', '.join(never_seen)} has failed"] if never_seen else []),
    ]


def _shares(view: View) -> dict[str, float]:
    """The mean of each series and driver that the view has, over the zone's load or generation."""
    known = view.stack((*SERIES, *DRIVERS))[:, : TODAY + 1]
    levels_mw = dict(zip((*SERIES, *DRIVERS), mean_of_known(known, axis=(1, 2)).tolist(), strict=True))
    size_mw = max(float(first_known(levels_mw["load"], 0)), np.nansum([levels_mw[name] for name in GENERATION]), 1)
    shares = {name: mw / size_mw for name, mw in levels_mw.items() if np.isfinite(mw)}
    for series, driver in OPERATOR_FORECASTS.items():  # which may be on another scale
        if driver in shares:
            shares[driver] = max(shares[driver], shares.get(series, 0))
    return shares


def _driver_problems(view: View, findings: Sequence[Finding], shares: dict[str, float]) -> list[str]:
    tomorrow, lacking = view.days[TODAY + 1], view.shortfall.drivers
    start, end = (day_start(day, view.zone) for day in (tomorrow, tomorrow + DAY))
    reasons = []
    for name in DRIVERS:
        if name in lacking and (name == "price" or shares.get(name, 0) >= _MIN_DRIVER_SHARE):
            # The auction's day begins or ends an hour off the local one in some zones.
            faults = [f for f in _faults(findings, name) if f.start < end and f.end > start + timedelta(hours=3)]
            state = f"is not used: {_WHAT_IS_WRONG[faults[0].kind]}" if faults else "is missing"
            reasons.append(f"{name} for {tomorrow} {state}")
    return reasons + [f"the weather forecast for {tomorrow} is missing"] * bool(lacking & set(WEATHER))


def _measurement_problems(view: View, findings: Sequence[Finding], shares: dict[str, float]) -> list[str]:
    reasons, late = [], defaultdict(list)
    for name, hours in view.shortfall.late_hours:
        if not any(shares[name] >= share and hours >= limit for share, limit in _LATE_HOURS_BY_SHARE.items()):
            continue
        if faults := [f for f in _faults(findings, name) if f.end > view.issued_at - timedelta(hours=hours)]:
            fault = max(faults, key=lambda each: each.end)
            since = fault.start.astimezone(view.zone.tz)
            reasons.append(f"{name} is in doubt since {since:%Y-%m-%d %H:%M}: {_WHAT_IS_WRONG[fault.kind]}")
        else:
            late[hours].append(name)
    return reasons + [f"measurements are {h} h late: {', '.join(late[h])}" for h in sorted(late, reverse=True)]


def _absent(view: View) -> list[str]:
    if not view.absent:
        return []
    lost = ", so there is no figure for the whole mix, such as CO2" if set(view.absent) & set(GENERATION) else ""
    return [f"the last {PAST_DAYS} days have no sound value of {', '.join(view.absent)}{lost}"]


def _faults(findings: Sequence[Finding], name: str) -> list[Finding]:
    return [finding for finding in findings if finding.series == name and finding.kind in _WHAT_IS_WRONG]

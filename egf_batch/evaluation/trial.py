"""Whether a new model version may replace the one in service: both forecast the days that neither has learned from."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from egf_batch.evaluation.significance import diebold_mariano
from egf_batch.forecasting.forecaster import Forecaster
from egf_batch.forecasting.issuing import Request, read_for, signals_for, timeline_for
from egf_batch.grid.arrays import Floats
from egf_batch.grid.days import DAY, days_from
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import MEDIAN
from egf_batch.grid.zones import Zone
from egf_batch.history.view import Timeline
from egf_batch.registry.choice import load_models, open_version, succession
from egf_batch.registry.versions import Decision, Registry, Score, Version
from egf_batch.signals.choices import SignalChoices
from egf_batch.signals.derived import MixSignals
from egf_batch.store import Store

log = logging.getLogger(__name__)

MIN_DAYS = 5
# How many times the other's error is "clearly worse". The ensemble is what people use, and it outvotes a weak member.
_ENSEMBLE_MARGIN = 1.05
_MEMBER_MARGIN = 1.15
_BEYOND_DOUBT = 1.5  # a few very bad days can hide from a significance test
_P_VALUE = 0.05


def judge(
    store: Store,
    zone: Zone,
    candidate: Version,
    registry: Registry,
    choices: SignalChoices,
    weather: bool,
    threads: int,
) -> Decision:
    """A candidate is accepted unless it is clearly worse than what is in service, or has older data."""
    serving = succession(registry, zone)
    if serving and not serving[0].starter and serving[0].until > candidate.until:
        return {"accepted": False, "reason": f"version {serving[0].id}, which is in service, has newer data"}
    incumbents = _incumbents(store, zone, candidate, serving)
    if not incumbents:
        return {"accepted": True, "reason": "no version in service can be scored on its held-out days"}

    first = max(version.unseen_from for version in (candidate, *incumbents.values()))
    days = days_from(first, (candidate.until - first).days)
    against = {name: version.id for name, version in incumbents.items()}
    log.info("Comparing it with %s on %s to %s", " and ".join(sorted({*against.values()})), first, days[-1])
    history, index = read_for(store, zone, first - DAY, days[-1] - DAY, weather=weather)
    timeline, signals = timeline_for(history, zone, first - DAY, days[-1] - DAY), signals_for(zone, index, choices)
    ours, theirs = (
        _daily_errors(store, zone, timeline, signals, versions, days, threads)
        for versions in (dict.fromkeys(candidate.models, candidate), incumbents)
    )
    scores = {name: _compared(name, ours[name], errors) for name, errors in theirs.items()}
    faults = [
        f"its {name} has an error of {score['error_%']} % against {score['in_service_error_%']} %"
        for name, score in scores.items()
        if score["clearly_worse"]
    ] + [
        f"its {name} fails on days on which the one in service works"
        for name, errors in theirs.items()
        if (np.isnan(ours[name]) & ~np.isnan(errors)).any()
    ]
    return {
        "accepted": not faults,
        "reason": "; ".join(faults) or "it is not clearly worse than what was in service",
        "against": against,
        "first_day": first.isoformat(),
        "last_day": days[-1].isoformat(),
        "scores": scores,
    }


def _incumbents(store: Store, zone: Zone, candidate: Version, serving: list[Version]) -> dict[str, Version]:
    """By model, the last version to enter service that still opens, and shares enough unseen days."""
    found = {}
    for name in candidate.models:
        for version in serving:
            shared_days = (candidate.until - max(version.unseen_from, candidate.unseen_from)).days
            if name not in version.models or shared_days < MIN_DAYS:
                continue
            try:
                open_version(store, zone, version, name)
            except InputError as damage:  # training anew is the remedy for that, so it must not stand in the way
                log.warning("Not comparing with version %s: %s", version.id, damage)
                continue
            found[name] = version
            break
    return found


def _daily_errors(
    store: Store,
    zone: Zone,
    timeline: Timeline,
    signals: MixSignals,
    versions: Mapping[str, Version],
    days: list[date],
    threads: int,
) -> dict[str, Floats]:
    """By model, [day]: the evening's day-ahead error, as a share of the days' mean load and generation. NaN: none."""
    names = ("ensemble", *versions)
    loaded = load_models(store, zone, names, versions, date.max, Request().pslp_profiles)
    # Both sides learn their blend from the same days.
    models = {name: replace(model, unseen_from=days[0]) if model.version else model for name, model in loaded.items()}
    forecaster = Forecaster(timeline, models, 1, signals, threads)
    measured = timeline.outcome(days[0], len(days))
    daily_mw = np.nansum(measured) / max(np.isfinite(measured).any(axis=(0, 2)).sum(), 1)
    errors = {name: np.full(len(days), np.nan) for name in names}
    views = {row: timeline.on(day - DAY, EVENING) for row, day in enumerate(days)}
    views = {row: view for row, view in views.items() if not np.isnan(view.measured).all()}
    for row, forecast in zip(views, forecaster.issue([*views.values()], names), strict=True):
        for name, quantiles in forecast.quantiles.items():
            misses = np.abs(quantiles[: len(SERIES), 0, :, MEDIAN] - measured[:, row])
            if np.isfinite(misses).any():
                errors[name][row] = np.nansum(misses) / daily_mw
    return dict(errors)


def _compared(model: str, ours: Floats, theirs: Floats) -> Score:
    both = ~np.isnan(ours + theirs)
    if not both.any():
        return {"day_count": 0, "error_%": None, "in_service_error_%": None, "p_worse": None, "clearly_worse": False}
    new, old = float(ours[both].mean()), float(theirs[both].mean())
    test = diebold_mariano(ours, theirs)
    p_worse = None if np.isnan(test.p_value) else test.p_value / 2 if test.statistic > 0 else 1 - test.p_value / 2
    margin = _ENSEMBLE_MARGIN if model == "ensemble" else _MEMBER_MARGIN
    sure = p_worse is None or p_worse < _P_VALUE or new > _BEYOND_DOUBT * old
    return {
        "day_count": int(both.sum()),
        "error_%": round(100 * new, 2),
        "in_service_error_%": round(100 * old, 2),
        "p_worse": None if p_worse is None else round(p_worse, 4),
        "clearly_worse": new > margin * old and sure,
    }

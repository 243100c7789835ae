"""`backtest`: issue each day's forecast as the daily job would have, and score it."""

import logging
from dataclasses import dataclass
from datetime import date

import polars as pl

from egf_batch.evaluation.actuals import actuals
from egf_batch.evaluation.conditions import Conditions
from egf_batch.evaluation.metrics import scores, with_actuals
from egf_batch.grid.days import DAY, at_local, day_start
from egf_batch.grid.errors import EgfError, InputError, UnknownNameError
from egf_batch.models.catalogue import trained_among
from egf_batch.models.forecaster import Forecaster
from egf_batch.models.lineup import load_models, newest_able
from egf_batch.models.versions import Version, read_registry, starter_version
from egf_batch.pipelines.issuing import Request, check_enough, read_for, signals_for, timeline_for
from egf_batch.progress import progress
from egf_batch.publishing.table import compact_rows, forecast_table
from egf_batch.settings import Settings
from egf_batch.signals.derived import UNITS

log = logging.getLogger(__name__)

MAX_DAYS = 10 * 366


@dataclass(frozen=True)
class Backtest:
    forecasts: pl.LazyFrame  # the forecast table; lazy, since a year of weeks ahead has over 20 million rows
    scores: pl.DataFrame  # by model, series and lead
    versions: dict[str, Version]  # by model
    left_out: dict[date, str]  # the days on which the daily job would have refused, or a model failed, and why
    measured: pl.LazyFrame  # the compact rows that were scored, with `actual` and `running`


def backtest(
    settings: Settings,
    first: date,
    last: date,
    request: Request,
    model_version: str | None = None,
    conditions: Conditions | None = None,
) -> Backtest:
    """Forecast `request.days` days from each day of `first` to `last` on. Never fetches or publishes."""
    zone, conditions = settings.zone, conditions or Conditions()
    if first > last:
        raise InputError(f"--from {first} is after --to {last}. Swap them.")
    if last > settings.today():
        raise InputError(f"--to {last} has not begun, so there is nothing to score. Use `egf-batch forecast` for it.")
    if (last - first).days >= MAX_DAYS:
        raise InputError(f"A backtest covers at most {MAX_DAYS} days. Split the period.")
    history, index = read_for(settings, first - DAY, last - DAY)
    versions = _choose_versions(settings, request, first, model_version)
    models = load_models(settings.store, zone, request.models, versions, first - DAY, request.pslp_profiles)
    timeline, signals = (
        timeline_for(conditions.visible(history), zone, first - DAY, last - DAY),
        signals_for(settings, index),
    )
    forecaster = Forecaster(timeline, models, request.days, signals)

    parts, left_out = [], {}
    for day in progress(conditions.days(first, last), "Backtest"):
        view = timeline.as_of(at_local(day - DAY, request.issue_time, zone)).lacking(conditions.shortfall)
        try:
            check_enough(view, index)
        except EgfError as refusal:
            left_out[day] = str(refusal)
            continue
        result = forecaster.issue(view, request.models)
        parts.append(compact_rows(result, request.models, day))
        if result.failures:
            left_out[day] = "; ".join(f"{name} failed: {why}" for name, why in result.failures.items())
    if not parts:
        raise InputError(left_out[first])

    rows = pl.concat(parts).lazy()
    period = pl.col("time").is_between(day_start(first, zone), day_start(last + DAY * request.days, zone), "left")
    measured = with_actuals(rows, actuals(history.filter(period), signals))
    scored = scores(measured, ["model", "series", "lead_days"])
    return Backtest(forecast_table(rows, zone.name, UNITS, in_sample=False), scored, versions, left_out, measured)


def _choose_versions(settings: Settings, request: Request, first: date, version_id: str | None) -> dict[str, Version]:
    zone, issue_day = settings.zone, first - DAY
    registry = read_registry(settings.store, zone)
    known = {version.id: version for version in (*registry.versions, starter_version(zone)) if version}
    if version_id and version_id not in known:
        raise UnknownNameError("model version", version_id, known)
    versions = {}
    for name in trained_among(request.models):
        named = known[version_id] if version_id and name in known[version_id].models else None
        version = named or newest_able(registry, zone, name, issue_day, perfect_weather=True)
        member = name in trained_among(["ensemble"])
        mend = f"Run `egf-batch train --until {issue_day}{'' if member else f' --models {name}'}`"
        if version and version.until <= issue_day:
            versions[name] = version
        elif any(name in other.models for other in known.values()):
            raise InputError(
                f"{f'Version {version.id}' if version else 'Every version'} of {name} has seen days from {issue_day} "
                f"on, so it cannot be scored from {first} on. {mend} first, or choose a later --from."
            )
        elif "ensemble" in request.models and member:
            log.warning("%s is not trained, so it is left out. %s for it.", name, mend)
        else:
            raise InputError(f"{zone.name} has no trained {name}. {mend} first.")
    return versions

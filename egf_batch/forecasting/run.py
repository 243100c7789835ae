"""One run from its inputs alone, with no store and no clock, so that it can be made again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from egf_batch.cpus import one_blas_thread
from egf_batch.forecasting.explanation import explain
from egf_batch.forecasting.forecaster import Forecaster
from egf_batch.forecasting.health import input_problems
from egf_batch.forecasting.issuing import Request, check_enough
from egf_batch.forecasting.outlook import listed_explanation, outlook
from egf_batch.forecasting.table import compact_rows, forecast_table
from egf_batch.grid.days import DAY, day_start, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import MEDIAN
from egf_batch.history.archive import Index
from egf_batch.history.quality import Finding
from egf_batch.history.view import Timeline
from egf_batch.models.base import Model
from egf_batch.models.catalogue import trained_among
from egf_batch.signals.derived import UNITS, MixSignals


@dataclass(frozen=True)
class Computed:
    """A run's numbers, and what there is to say about them."""

    table: pl.DataFrame
    in_sample: bool
    versions: dict[str, str]  # by model
    failures: dict[str, str]  # why a model has no forecast
    degraded: list[str]
    findings: list[Finding]
    weights: dict[str, dict[str, float]]  # the ensemble's for the day ahead, by series and member
    outlook: list[dict[str, Any]] | None
    explanation: dict[str, Any] | None


@one_blas_thread()
def compute_run(
    timeline: Timeline,
    index: Index,
    models: Mapping[str, Model],
    signals: MixSignals,
    request: Request,
    day: date,
    issued_at: datetime,
    threads: int,
    unfetched: Collection[str] = (),
) -> Computed:
    """`unfetched` names what a source has failed to give for the first time."""
    zone = timeline.zone
    issue_day = local_day(issued_at, zone)
    view = timeline.as_of(issued_at)
    check_enough(view, index)
    leads = (day - issue_day).days + request.days - 1
    forecaster = Forecaster(timeline, models, leads, signals, threads)
    (result,) = forecaster.issue([view], request.models)

    in_sample = any(model.in_sample for model in models.values())
    table = forecast_table(compact_rows(result, request.models, day).lazy(), zone.name, UNITS, in_sample).collect()
    untrained = (name for name in trained_among(request.models) if name not in models)
    failures = dict.fromkeys(untrained, "it is not trained; run `egf-batch train`") | result.failures
    findings = timeline.checked.findings(since=day_start(view.days[0], zone))
    degraded = [f"{name} has no forecast: {why}" for name, why in failures.items()]
    degraded += input_problems(view, findings, unfetched)
    if table.is_empty():
        why = "; ".join(degraded) or "the operators have published no forecast of those days by the time of issue"
        raise InputError(f"There is nothing to publish: {why}. Choose other --models or a later --issue-time.")
    weights = {
        name: {member: round(float(share[row, 0]), 3) for member, share in result.weights.items()}
        for row, name in enumerate(SERIES)
        if result.inputs.reported[row]
    }
    ahead = outlook(result, table, signals.order, signals.thresholds) if result.weights else None
    explanation = None
    if result.weights and day == issue_day + DAY:
        measured = np.concatenate([view.measured, signals.measured(result.inputs)])
        median = result.quantiles["ensemble"][:, 0, :, MEDIAN]
        parts = explain(view, measured, median, lambda partial: forecaster.blended(partial, result.weights))
        explanation = listed_explanation(parts, result.names)
    versions = {name: model.version for name, model in models.items() if model.version}
    return Computed(table, in_sample, versions, failures, degraded, findings, weights, ahead, explanation)

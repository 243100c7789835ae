"""One run from its inputs alone, with no store and no clock, so that it can be made again."""

from collections.abc import Collection, Mapping
from datetime import date, datetime

import numpy as np
import polars as pl

from egf_batch import __version__
from egf_batch.cpus import one_blas_thread
from egf_batch.forecasting.explanation import explain
from egf_batch.forecasting.forecaster import Forecaster
from egf_batch.forecasting.health import input_problems
from egf_batch.forecasting.outlook import listed_explanation, outlook
from egf_batch.forecasting.table import compact_rows, forecast_table
from egf_batch.grid.days import DAY, day_start, local_day, stamp
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import MEDIAN
from egf_batch.history.archive import Index
from egf_batch.history.view import Timeline
from egf_batch.models.base import Model
from egf_batch.models.catalogue import trained_among
from egf_batch.pipelines.issuing import Request, check_enough
from egf_batch.publishing.manifest import freshness, listed_findings, listed_weights
from egf_batch.publishing.runs import Run
from egf_batch.signals.derived import UNITS, MixSignals


@one_blas_thread()
def make_run(
    timeline: Timeline,
    inputs: pl.DataFrame,
    index: Index,
    models: Mapping[str, Model],
    signals: MixSignals,
    request: Request,
    day: date,
    issued_at: datetime,
    threads: int,
    unfetched: Collection[str] = (),
) -> Run:
    """`timeline` is that of `inputs`, and `unfetched` names what a source has failed to give for the first time."""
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
    reported = [name for name, there in zip(SERIES, result.inputs.reported, strict=True) if there]
    manifest = {
        "release": __version__,
        "date": day.isoformat(),
        "days": request.days,
        "issue": f"{request.issue_time:%H%M}",
        "issued_at": stamp(issued_at),
        "status": "degraded" if degraded else "ok",
        "degraded": degraded,
        "in_sample": in_sample,
        "simulated": zone.simulated,
        "publisher": index.publisher,
        "models": table["model"].unique(maintain_order=True).to_list(),
        "model_versions": {name: model.version for name, model in models.items() if model.version},
        "failed_models": failures,
        "pslp_profiles": request.pslp_profiles,
        "ensemble_weights": listed_weights(result.weights, reported),
        **signals.to_document(),
        "data_until": freshness(inputs),
        "data_findings": listed_findings(findings),
    }
    if result.weights:
        manifest["outlook"] = outlook(result, table, signals.order, signals.thresholds)
    if result.weights and day == issue_day + DAY:
        measured = np.concatenate([view.measured, signals.measured(result.inputs)])
        median = result.quantiles["ensemble"][:, 0, :, MEDIAN]
        parts = explain(view, measured, median, lambda partial: forecaster.blended(partial, result.weights))
        manifest["explanation"] = listed_explanation(parts, result.names)
    return Run(table, inputs, manifest)

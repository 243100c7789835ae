"""What a run says about itself."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import date, datetime

import polars as pl

from egf_batch import __version__
from egf_batch.evaluation.track_record import TrackRecord
from egf_batch.forecasting.issuing import Request
from egf_batch.forecasting.run import Computed
from egf_batch.grid.days import STEP, stamp
from egf_batch.grid.editions import MARKET_CLOCK
from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.grid.zones import Zone
from egf_batch.history.quality import Finding
from egf_batch.history.view import EXTRAS
from egf_batch.publishing.ranking import is_backfill
from egf_batch.publishing.records import Manifest
from egf_batch.publishing.runs import run_prefix
from egf_batch.signals.derived import MixSignals
from egf_batch.store.documents import Document

_LISTED_FINDINGS = 50


def build_manifest(
    computed: Computed,
    inputs: pl.DataFrame,
    *,
    zone: Zone,
    day: date,
    request: Request,
    signals: MixSignals,
    publisher: str | None,
    run_id: str,
    issued_at: datetime,
    created_at: datetime,
    faults: Sequence[str],
    fetch_problems: Sequence[str],
    track_record: TrackRecord | None,
) -> Manifest:
    """`faults` are those of the choice of model versions. Publishing settles `revision`, and adds `sha256`."""
    degraded, rules = [*faults, *computed.degraded], signals.to_document()
    manifest: Manifest = {
        "zone": zone.name,
        "run_id": run_id,
        "prefix": run_prefix(zone, day, request.issue, run_id),
        "created_at": stamp(created_at),
        "backfill": is_backfill(day, created_at, zone),
        "revision": 0,
        "issue_timezone": MARKET_CLOCK.key,
        "release": __version__,
        "date": day.isoformat(),
        "days": request.days,
        "issue": request.issue,
        "issued_at": stamp(issued_at),
        "status": "degraded" if degraded else "ok",
        "degraded": degraded,
        "in_sample": computed.in_sample,
        "simulated": zone.simulated,
        "publisher": publisher,
        "models": computed.table["model"].unique(maintain_order=True).to_list(),
        "model_versions": computed.versions,
        "failed_models": computed.failures,
        "pslp_profiles": request.pslp_profiles,
        "ensemble_weights": computed.weights,
        "emission_factors": rules["emission_factors"],
        "merit_order": rules["merit_order"],
        "flow_tracing": rules["flow_tracing"],
        "thresholds": rules["thresholds"],
        "data_until": freshness(inputs),
        "data_findings": listed_findings(computed.findings),
        "fetch_problems": list(fetch_problems),
        "track_record": track_record,
    }
    if computed.outlook is not None:
        manifest["outlook"] = computed.outlook
    if computed.explanation is not None:
        manifest["explanation"] = computed.explanation
    return manifest


def freshness(inputs: pl.DataFrame) -> dict[str, str]:
    """For each column of a wide table, the end of its newest value."""
    newest = inputs.select(
        pl.col("time").filter(pl.col(name).is_not_null()).max().alias(name)
        for name in inputs.columns
        if name in (*SERIES, *DRIVERS, *EXTRAS)
    )
    return {name: stamp(last + STEP) for name, last in newest.row(0, named=True).items() if last}


def listed_findings(findings: Iterable[Finding]) -> list[Document]:
    """The newest findings of the quality checks."""
    newest = sorted(findings, key=lambda finding: finding.end)[-_LISTED_FINDINGS:]
    return [asdict(finding) | {"start": stamp(finding.start), "end": stamp(finding.end)} for finding in newest]

"""What is stored about a run. Each record is a plain dict of JSON values, and its times are text in ISO 8601."""

from typing import Literal, NotRequired, TypedDict

from egf_batch.evaluation.track_record import TrackRecord
from egf_batch.store.documents import Document


class Pointer(TypedDict):
    """Enough to find a run and to rank it against another."""

    zone: str
    prefix: str  # its folder in the store
    run_id: str
    date: str  # its first local day
    issue: str  # its edition, as HHMM
    issue_timezone: str  # the clock of `issue`
    issued_at: str
    created_at: str
    status: Literal["ok", "degraded"]
    days: int
    revision: int  # a higher one overrules a run of the same day and edition, whatever their status
    in_sample: bool
    backfill: bool


class Manifest(Pointer):
    release: str
    degraded: list[str]  # the reasons
    simulated: bool
    publisher: str | None
    models: list[str]
    model_versions: dict[str, str]  # by model
    failed_models: dict[str, str]  # why, by model
    pslp_profiles: int
    ensemble_weights: dict[str, dict[str, float]]  # by series and member
    emission_factors: Document
    merit_order: list[str]
    flow_tracing: bool
    thresholds: dict[str, float]
    data_until: dict[str, str]  # by column
    data_findings: list[Document]
    outlook: NotRequired[list[Document]]  # with the ensemble
    explanation: NotRequired[Document]  # with the ensemble, of tomorrow
    fetch_problems: list[str]
    track_record: TrackRecord | None
    sha256: NotRequired[dict[str, str]]  # by file, once it is stored

"""`replay`: make a published run again from its stored inputs."""

from dataclasses import dataclass
from datetime import date, datetime, time

import polars as pl

from egf_batch.forecasting.issuing import Request, timeline_for
from egf_batch.forecasting.run import compute_run
from egf_batch.grid.days import local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import LEVEL_COLUMNS
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import Index
from egf_batch.publishing.published import published_run
from egf_batch.publishing.runs import Run, read_run
from egf_batch.registry.choice import load_models
from egf_batch.registry.versions import read_registry, versions_by_id
from egf_batch.settings import Settings
from egf_batch.signals.derived import MixSignals
from egf_batch.store import Store

# Another processor may add in another order.
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Replay:
    prefix: str
    forecast: pl.DataFrame
    largest_difference: float  # in each series' own unit
    same: bool


def replay(settings: Settings, day: date | None = None, prefix: str | None = None) -> Replay:
    """The run at a prefix, else the last edition of a day, else the newest. Reads nothing of the history."""
    store, zone = settings.store, settings.zone
    run = _run_at(store, zone, prefix) if prefix else published_run(store, zone, settings.now(), day)
    manifest = run.manifest
    known = versions_by_id(read_registry(store, zone), zone)
    if gone := sorted(set(manifest["model_versions"].values()) - set(known)):
        raise InputError(
            f"The run used model version {gone[0]}, which is not here. Use the release and store that had it."
        )
    versions = {model: known[id_] for model, id_ in manifest["model_versions"].items()}
    issued_at = datetime.fromisoformat(manifest["issued_at"])
    request = Request(
        manifest["days"], time.fromisoformat(manifest["issue"]), tuple(manifest["models"]), manifest["pslp_profiles"]
    )
    issue_day = local_day(issued_at, zone)
    models = load_models(store, zone, request.models, versions, issue_day, request.pslp_profiles)
    signals = MixSignals.from_document(manifest)
    again = compute_run(
        timeline_for(run.inputs, zone, issue_day, issue_day),
        Index(manifest["publisher"]),
        models,
        signals,
        request,
        date.fromisoformat(manifest["date"]),
        issued_at,
        settings.threads,
    ).table

    pairs = run.forecast.join(again, on=["model", "series", "time"], suffix="_again")
    gap = pl.max_horizontal((pl.col(name) - pl.col(f"{name}_again")).abs() for name in LEVEL_COLUMNS)
    allowed = 0.02 + _TOLERANCE * pl.col("value").abs().max().over("series")
    largest, close = pairs.select(gap.max().alias("gap"), (gap <= allowed).all().alias("close")).row(0)
    return Replay(manifest["prefix"], again, round(largest, 2), close and len(pairs) == len(run.forecast))


def _run_at(store: Store, zone: Zone, folder: str) -> Run:
    own = f"runs/zone={zone.name}/"
    prefix = f"{own}{folder.partition(own)[2].strip('/')}/"
    if ".." in prefix or not store.get(prefix + "manifest.json"):
        raise InputError(f"{store.address()} has no run of {zone.name} at {folder}. Check --store and --zone.")
    return read_run(store, prefix)

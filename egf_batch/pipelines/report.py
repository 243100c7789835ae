"""`report`: a run, a backtest, a history or a model version as one page."""

import polars as pl

from egf_batch import __version__
from egf_batch.evaluation.conditions import Conditions
from egf_batch.evaluation.difficulty import present
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import read_index
from egf_batch.pipelines.backtest import Backtest
from egf_batch.pipelines.export import load_history
from egf_batch.pipelines.profile import Profile
from egf_batch.registry.service import find_version
from egf_batch.registry.versions import read_files, read_notes
from egf_batch.report.backtest import backtest_page
from egf_batch.report.page import Origin
from egf_batch.report.profile import profile_page
from egf_batch.report.training import training_page
from egf_batch.report.words import amount, counted, dated
from egf_batch.settings import Settings
from egf_batch.store import Store
from egf_batch.store.documents import from_json


def backtest_report(settings: Settings, result: Backtest, request: Request, conditions: Conditions) -> str:
    bound = any(version.perfect_weather for version in result.versions.values())
    share, refits = result.share, conditions.refit_every
    events = "" if share.event_ratio is None else f" and {amount(100 * share.event_ratio, '%', 1)} of the events"
    setting = {
        "Issued": f"at {request.issue_time:%H:%M} German time on the day before, for {counted(request.days, 'day')}",
        "Days kept": f"one in {conditions.every}" if conditions.every > 1 else None,
        "Calibrated on those days alone": ", ".join(filter(conditions.thins, result.versions)),
        "Hidden drivers": ", ".join(conditions.without),
        "Measurements": f"{conditions.late_hours} h later than usual" if conditions.late_hours else None,
        "Training": f"afresh every {counted(refits, 'day')}, {len(result.refits)} in all" if refits else None,
        **{
            f"Model {name}": ("last" if refits else f"version {version.id},")
            + f" trained on the days before {dated(version.until)}"
            for name, version in result.versions.items()
        },
        "Share of the history": f"{amount(100 * share.test_set_ratio, '%', 1)} of the time{events}",
    }
    origin = _origin(settings.store, settings.zone, settings.flow_tracing, weather=bound or settings.weather)
    tables = result.measured, result.scores, result.leaderboard
    return backtest_page(origin, result.days, *tables, setting, result.left_out, bound)


def profile_report(settings: Settings, result: Profile) -> str:
    history = load_history(settings, result.first, result.last, traced=False)
    # The profile runs from the first measurement to the last, and the rest of those two days is no gap.
    measured = history.filter(pl.any_horizontal(pl.col(present(history, SERIES)).is_not_null()))["time"]
    history = history.filter(pl.col("time").is_between(measured[0], measured[-1]))
    return profile_page(
        _origin(settings.store, settings.zone, settings.flow_tracing),
        history,
        result.series,
        result.noise_to_aggregate_ratio,
    )


def version_report(settings: Settings, version_id: str) -> str:
    store, zone, listed = settings.store, settings.zone, find_version(settings.store, settings.zone, version_id)
    version, notes = listed.version, {}
    for model in version.models:
        own = read_files(store, zone, version, model).get(f"{model}.json")
        notes[model] = from_json(own, f"{model}.json of {version.id}") if own else {}
    seconds = read_notes(store, zone, version).get("training_seconds", {})
    origin = _origin(
        settings.store, settings.zone, settings.flow_tracing, weather=version.perfect_weather or settings.weather
    )
    return training_page(origin, version, notes, seconds, listed.serves, listed.decision)


def _origin(store: Store, zone: Zone, flows: bool, weather: bool = False) -> Origin:
    publisher = read_index(store, zone).publisher
    return Origin(zone, publisher, __version__, weather, flows)

"""`status`: the state of one zone, and what is wrong with it. Never writes."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime, time, timedelta

import polars as pl

from egf_batch.evaluation.track_record import DAYS, track_record
from egf_batch.grid.days import DAY, STEP, day_start, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.series import DRIVERS, SERIES, series_of
from egf_batch.history import quality
from egf_batch.history.archive import Index, read_history, read_index
from egf_batch.history.contents import contents
from egf_batch.models.versions import read_files
from egf_batch.pipelines.issuing import EVENING, FILL_HISTORY, signals_for
from egf_batch.pipelines.schedule import delivery_day
from egf_batch.pipelines.service import list_versions
from egf_batch.publishing.ledger import read_ledger
from egf_batch.publishing.manifest import listed_findings, stamp
from egf_batch.publishing.runs import pointer_of, read_editions, read_pointer, read_slot
from egf_batch.settings import Settings
from egf_batch.store.documents import Document, read_json

EDITIONS = (time(11), EVENING)
GRACE = timedelta(hours=1)  # for a run's wait for drivers, and its retries
STALE = timedelta(hours=30)  # a day between two runs, and the source's own delay
WINDOW_DAYS = DAYS + quality.LOOKBACK_DAYS


@dataclass(frozen=True)
class Problem:
    kind: str  # missed_run, stale_data, damaged_model or drift
    message: str


def status(settings: Settings, editions: Iterable[time] | None = None) -> Document:
    """Plain JSON values. `editions` should run daily; by default, those of the usual two that have ever run."""
    store, zone, now = settings.store, settings.zone, settings.now()
    index = read_index(store, zone)
    history = _last_weeks(settings, index)
    data = _freshness(settings, history, index)
    models, damage = _models(settings)
    published = read_editions(store, zone)
    if editions is None:
        usual = [clock for clock in EDITIONS if f"{clock:%H%M}" in published]
        editions = usual or [time(int(issue[:2]), int(issue[2:])) for issue in published] or [EVENING]
    records = {
        issue: track_record(read_ledger(store, zone, issue), history, signals_for(settings, index), settings.today())
        for issue in published
    }
    editions = list(editions)
    problems = [
        *(problem for clock in editions for problem in _missed(settings, clock)),
        *_stale(data),
        *damage,
        *(
            Problem("drift", f"In the {clock:%H:%M} edition, {finding}. Check the data, then run `egf-batch train`.")
            for clock in editions
            for finding in records.get(f"{clock:%H%M}", {}).get("drift", [])
        ),
    ]
    return {
        "zone": zone.name,
        "simulated": zone.simulated,
        "store": store.address(),
        "checked_at": stamp(now),
        "publisher": index.publisher,
        "data": data,
        "data_findings": listed_findings(history),
        "models": models,
        "last_run": _last_run(settings),
        "track_record": records,
        "problems": [asdict(problem) for problem in problems],
    }


def _last_weeks(settings: Settings, index: Index) -> pl.DataFrame:
    """The weeks up to the newest measurement, and what is known ahead of it."""
    zone, now = settings.zone, settings.now()
    newest = max((last for name, (_, last) in index.spans.items() if series_of(name) in SERIES), default=now)
    first = local_day(min(newest, now), zone) - DAY * WINDOW_DAYS
    return read_history(settings.store, zone, day_start(first, zone), day_start(settings.today() + DAY * 2, zone))[0]


def _freshness(settings: Settings, history: pl.DataFrame, index: Index) -> dict[str, Document]:
    def first(series: str) -> datetime:
        own = [start for name, (start, _) in index.spans.items() if series_of(name) == series]
        return min(own or [start for start, _ in index.spans.values()])  # a closed type is zero without being stored

    return {
        content.series: {
            "from": stamp(first(content.series)),
            "until": stamp(content.last + STEP),
            "age_hours": round((settings.now() - content.last - STEP) / timedelta(hours=1), 1),
            "missing_quarter_hours": content.missing,
        }
        for content in (contents(history, settings.zone) if len(history) else ())
        if content.series in (*SERIES, *DRIVERS)
    }


def _stale(data: dict[str, Document]) -> list[Problem]:
    if not data.keys() & set(SERIES):
        return [Problem("stale_data", f"The history has no measurements. {FILL_HISTORY}.")]
    ages = {name: entry["age_hours"] for name, entry in data.items() if timedelta(hours=entry["age_hours"]) > STALE}
    if not ages:
        return []
    which = "The data is" if set(SERIES) & data.keys() <= ages.keys() else f"The data of {', '.join(ages)} is"
    return [Problem("stale_data", f"{which} {min(ages.values()):,.0f} hours old. Run `egf-batch fetch` to see why.")]


def _missed(settings: Settings, clock: time) -> list[Problem]:
    day = delivery_day(settings.now() - GRACE, clock, settings.zone)
    newest = read_pointer(settings.store, settings.zone, f"{clock:%H%M}")
    # A later day's forecast has taken its place, as on a store's first afternoon.
    if (newest and newest["date"] > str(day)) or read_slot(settings.store, settings.zone, day, f"{clock:%H%M}"):
        return []
    remedy = f"Read its job's log, and run `egf-batch forecast --date {day} --issue-time {clock:%H:%M}`."
    return [Problem("missed_run", f"The {clock:%H:%M} edition for {day} is missing. {remedy}")]


def _models(settings: Settings) -> tuple[dict[str, Document], list[Problem]]:
    serving, problems = {}, []
    for listed in list_versions(settings):
        version = listed.version
        for name in listed.serves:
            serving[name] = {"version": version.id, "until": str(version.until), "created_at": version.created_at}
            try:
                read_files(settings.store, settings.zone, version, name)
            except InputError as damage:
                problems.append(Problem("damaged_model", str(damage)))
    return serving, problems


def _last_run(settings: Settings) -> Document | None:
    pointer = read_pointer(settings.store, settings.zone)
    if pointer is None:
        return None
    manifest = read_json(settings.store, pointer["prefix"] + "manifest.json") or {}
    return pointer_of(pointer) | {name: manifest.get(name, []) for name in ("degraded", "fetch_problems")}

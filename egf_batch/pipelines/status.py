"""`status`: the state of one zone, and what is wrong with it. Never writes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, time, timedelta

import polars as pl

from egf_batch.evaluation.track_record import track_record
from egf_batch.grid.days import DAY, STEP, day_start, local_day, stamp
from egf_batch.grid.editions import EVENING, MORNING
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import DRIVERS, SERIES, series_of
from egf_batch.history import quality
from egf_batch.history.archive import lost_months, read_history, read_index
from egf_batch.history.contents import contents
from egf_batch.history.index import Index
from egf_batch.history.merge import NO_ROWS
from egf_batch.history.months import refill
from egf_batch.history.view import PAST_DAYS, period_needed
from egf_batch.pipelines.issuing import FILL_HISTORY, signals_for
from egf_batch.pipelines.published import run_of_edition
from egf_batch.pipelines.schedule import delivery_day
from egf_batch.pipelines.service import list_versions
from egf_batch.publishing.folders import folder_damage, read_manifest
from egf_batch.publishing.latest import ALL, pointer_damage, read_editions, read_pointer
from egf_batch.publishing.ledger import read_ledger
from egf_batch.publishing.manifest import listed_findings
from egf_batch.publishing.ranking import edition_of, pointer_of
from egf_batch.publishing.slots import slot_damage
from egf_batch.registry.choice import service_faults
from egf_batch.registry.versions import read_files, read_registry
from egf_batch.settings import Settings
from egf_batch.store.documents import DamagedError, Document

EDITIONS = (MORNING, EVENING)
GRACE = timedelta(hours=1)  # for a run's wait for drivers, and its retries
STALE = timedelta(hours=30)  # a day between two runs, and the source's own delay


@dataclass(frozen=True)
class Problem:
    kind: str  # missed_run, stale_data, damaged_history, damaged_model, damaged_run or drift
    message: str


def status(settings: Settings, editions: Iterable[time] | None = None) -> Document:
    """Plain JSON values. `editions` should run daily; by default, those of the usual two that have ever run."""
    store, zone, now = settings.store, settings.zone, settings.now()
    index = read_index(store, zone)
    history_damage = _history_damage(settings, index)
    history, readable = NO_ROWS, False
    with suppress(DamagedError):  # which is among the problems
        history, readable = _last_weeks(settings, index), True
    sound, findings = history, []
    if len(history):
        checked, since = quality.check_table(history, zone), _window_start(settings, index)
        sound, findings = checked.sound_table(), checked.findings(since)
        history = history.filter(pl.col("time") >= since)
    data = _freshness(settings, history, index)
    models, damage = _models(settings)
    published = read_editions(store, zone)
    pointers = {issue: pointer for issue in (ALL, *published) if (pointer := read_pointer(store, zone, issue))}
    if editions is None:
        ran = sorted({edition_of(pointer) for pointer in pointers.values()})
        editions = [clock for clock in ran if clock in EDITIONS] or ran or [EVENING]
    records = {
        issue: track_record(
            read_ledger(store, zone, issue), sound, zone, signals_for(settings, index), settings.today()
        )
        for issue in published
    }
    editions = list(editions)
    problems = [
        *(problem for clock in editions for problem in _missed(settings, clock)),
        *(_stale(data) if readable else ()),
        *history_damage,
        *damage,
        *_run_damage(settings, published, pointers),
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
        "data_findings": listed_findings(findings),
        "models": models,
        "last_run": _last_run(settings, pointers.get(ALL)),
        "track_record": records,
        "problems": [asdict(problem) for problem in problems],
    }


def _window_start(settings: Settings, index: Index) -> datetime:
    """Of the weeks up to the newest measurement."""
    zone, now = settings.zone, settings.now()
    newest = max((last for name, (_, last) in index.spans.items() if series_of(name) in SERIES), default=now)
    return day_start(local_day(min(newest, now), zone) - DAY * PAST_DAYS, zone)


def _last_weeks(settings: Settings, index: Index) -> pl.DataFrame:
    """Those weeks, what is known ahead of them, and as much before as a run's checks see."""
    zone = settings.zone
    start, _ = period_needed(zone, local_day(_window_start(settings, index), zone), settings.today())
    return read_history(settings.store, zone, start, day_start(settings.today() + DAY * 2, zone))[0]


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
    newest = run_of_edition(settings, clock)
    # A later day's forecast has taken its place, as on a store's first afternoon.
    if (newest and newest["date"] > str(day)) or run_of_edition(settings, clock, day):
        return []
    remedy = f"Read its job's log, and run `egf-batch forecast --date {day} --issue-time {clock:%H:%M}`."
    return [Problem("missed_run", f"The {clock:%H:%M} edition for {day} is missing. {remedy}")]


def _models(settings: Settings) -> tuple[dict[str, Document], list[Problem]]:
    serving, versions = {}, list_versions(settings)
    faults = service_faults(
        read_registry(settings.store, settings.zone), [v.version for v in versions if v.serves] or [None]
    )
    problems = [Problem("damaged_model", f"{fault[0].upper()}{fault[1:]}.") for fault in faults]
    for listed in versions:
        version = listed.version
        for name in listed.serves:
            serving[name] = {"version": version.id, "until": str(version.until), "created_at": version.created_at}
            try:
                read_files(settings.store, settings.zone, version, name)
            except InputError as damage:
                problems.append(Problem("damaged_model", str(damage)))
    return serving, problems


def _history_damage(settings: Settings, index: Index) -> list[Problem]:
    messages = []
    if index.rebuilt:
        messages.append("The history's index is lost or damaged. The next forecast, fetch or import stores it rebuilt.")
    if lost := lost_months(settings.store, settings.zone):
        messages.append(f"The history's file of {', '.join(lost)} is gone or damaged. {refill(lost, settings.zone)}")
    return [Problem("damaged_history", message) for message in messages]


def _run_damage(settings: Settings, editions: list[str], pointers: dict[str, Document]) -> list[Problem]:
    """Of the pointers, and of the newest run's slot and folder. Older folders may have been expired on purpose."""
    store, zone = settings.store, settings.zone
    found = [pointer_damage(store, zone, issue) for issue in (ALL, *editions)]
    if newest := pointers.get(ALL):
        found += [slot_damage(store, zone, newest["date"], newest["issue"]), folder_damage(store, newest["prefix"])]
    return [Problem("damaged_run", str(damage)) for damage in found if damage]


def _last_run(settings: Settings, pointer: Document | None) -> Document | None:
    if pointer is None:
        return None
    manifest = {}
    with suppress(DamagedError):  # which is among the problems
        manifest = read_manifest(settings.store, pointer["prefix"])
    return pointer_of(pointer) | {name: manifest.get(name, []) for name in ("degraded", "fetch_problems")}

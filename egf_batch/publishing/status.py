"""The state of a zone in a store: how fresh its data is, what serves, and what is missing or damaged."""

from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Literal, TypedDict

import polars as pl

from egf_batch.evaluation.track_record import TrackRecord
from egf_batch.forecasting.issuing import FILL_HISTORY
from egf_batch.grid.days import DAY, STEP, day_start, local_day, stamp
from egf_batch.grid.editions import delivery_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import DRIVERS, SERIES, series_of
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import lost_months, read_history
from egf_batch.history.contents import contents
from egf_batch.history.index import Index
from egf_batch.history.months import refill
from egf_batch.history.view import PAST_DAYS, period_needed
from egf_batch.publishing.folders import folder_damage, read_manifest
from egf_batch.publishing.latest import ALL, pointer_damage
from egf_batch.publishing.published import run_of_edition
from egf_batch.publishing.ranking import pointer_of
from egf_batch.publishing.records import Pointer
from egf_batch.publishing.seats import seat_damage
from egf_batch.registry.choice import service_faults
from egf_batch.registry.service import list_versions
from egf_batch.registry.versions import read_files, read_registry
from egf_batch.store import Store
from egf_batch.store.documents import DamagedError, Document

GRACE = timedelta(hours=1)  # for a run's wait for drivers, and its retries
STALE = timedelta(hours=30)  # a day between two runs, and the source's own delay
PASSING = ("missed_run", "stale_data")  # the kinds of problem that the next run may mend


class Problem(TypedDict):
    kind: Literal["missed_run", "stale_data", "damaged_history", "damaged_model", "damaged_run", "drift"]
    message: str


Freshness = TypedDict("Freshness", {"from": str, "until": str, "age_hours": float, "missing_quarter_hours": int})


class Serving(TypedDict):
    version: str
    until: str
    created_at: str


class LastRun(Pointer):
    degraded: list[str]
    fetch_problems: list[str]


class Status(TypedDict):
    """Plain JSON values."""

    zone: str
    simulated: bool
    store: str
    checked_at: str
    publisher: str | None
    data: dict[str, Freshness]  # by series and driver
    data_findings: list[Document]
    models: dict[str, Serving]  # by model
    last_run: LastRun | None
    track_record: dict[str, TrackRecord]  # by edition, as HHMM
    problems: list[Problem]


def window_start(zone: Zone, now: datetime, index: Index) -> datetime:
    """Of the weeks up to the newest measurement."""
    newest = max((last for name, (_, last) in index.spans.items() if series_of(name) in SERIES), default=now)
    return day_start(local_day(min(newest, now), zone) - DAY * PAST_DAYS, zone)


def last_weeks(store: Store, zone: Zone, now: datetime, index: Index) -> pl.DataFrame:
    """Those weeks, what is known ahead of them, and as much before as a run's checks see."""
    start, _ = period_needed(zone, local_day(window_start(zone, now, index), zone), local_day(now, zone))
    return read_history(store, zone, start, day_start(local_day(now, zone) + DAY * 2, zone))[0]


def freshness_of(zone: Zone, now: datetime, history: pl.DataFrame, index: Index) -> dict[str, Freshness]:
    def first(series: str) -> datetime:
        own = [start for name, (start, _) in index.spans.items() if series_of(name) == series]
        return min(own or [start for start, _ in index.spans.values()])  # a closed type is zero without being stored

    return {
        content.series: {
            "from": stamp(first(content.series)),
            "until": stamp(content.last + STEP),
            "age_hours": round((now - content.last - STEP) / timedelta(hours=1), 1),
            "missing_quarter_hours": content.missing,
        }
        for content in (contents(history, zone) if len(history) else ())
        if content.series in (*SERIES, *DRIVERS)
    }


def stale_data(data: dict[str, Freshness]) -> list[Problem]:
    if not data.keys() & set(SERIES):
        return [Problem(kind="stale_data", message=f"The history has no measurements. {FILL_HISTORY}.")]
    ages = {name: entry["age_hours"] for name, entry in data.items() if timedelta(hours=entry["age_hours"]) > STALE}
    if not ages:
        return []
    which = "The data is" if set(SERIES) & data.keys() <= ages.keys() else f"The data of {', '.join(ages)} is"
    return [
        Problem(
            kind="stale_data", message=f"{which} {min(ages.values()):,.0f} hours old. Run `egf-batch fetch` to see why."
        )
    ]


def missed_run(store: Store, zone: Zone, now: datetime, clock: time) -> list[Problem]:
    day = delivery_day(now - GRACE, clock, zone)
    newest = run_of_edition(store, zone, now, clock)
    # A later day's forecast has taken its place, as on a store's first afternoon.
    if (newest and newest["date"] > str(day)) or run_of_edition(store, zone, now, clock, day):
        return []
    remedy = f"Read its job's log, and run `egf-batch forecast --date {day} --issue-time {clock:%H:%M}`."
    return [Problem(kind="missed_run", message=f"The {clock:%H:%M} edition for {day} is missing. {remedy}")]


def serving_models(store: Store, zone: Zone) -> tuple[dict[str, Serving], list[Problem]]:
    serving, versions = {}, list_versions(store, zone)
    faults = service_faults(read_registry(store, zone), [v.version for v in versions if v.serves] or [None])
    problems = [Problem(kind="damaged_model", message=f"{fault[0].upper()}{fault[1:]}.") for fault in faults]
    for listed in versions:
        version = listed.version
        for name in listed.serves:
            serving[name] = Serving(version=version.id, until=str(version.until), created_at=version.created_at)
            try:
                read_files(store, zone, version, name)
            except InputError as damage:
                problems.append(Problem(kind="damaged_model", message=str(damage)))
    return serving, problems


def damaged_history(store: Store, zone: Zone, index: Index) -> list[Problem]:
    messages = []
    if index.rebuilt:
        messages.append("The history's index is lost or damaged. The next forecast, fetch or import stores it rebuilt.")
    if lost := lost_months(store, zone):
        messages.append(f"The history's file of {', '.join(lost)} is gone or damaged. {refill(lost, zone)}")
    return [Problem(kind="damaged_history", message=message) for message in messages]


def damaged_runs(store: Store, zone: Zone, editions: list[str], pointers: dict[str, Pointer]) -> list[Problem]:
    """Of the pointers, and of the newest run's seat and folder. Older folders may have been expired on purpose."""
    found = [pointer_damage(store, zone, issue) for issue in (ALL, *editions)]
    if newest := pointers.get(ALL):
        found += [seat_damage(store, zone, newest["date"], newest["issue"]), folder_damage(store, newest["prefix"])]
    return [Problem(kind="damaged_run", message=str(damage)) for damage in found if damage]


def last_run(store: Store, pointer: Pointer | None) -> LastRun | None:
    if pointer is None:
        return None
    with suppress(DamagedError):  # which is among the problems
        manifest = read_manifest(store, pointer["prefix"])
        return {
            **pointer_of(pointer),
            "degraded": manifest.get("degraded", []),
            "fetch_problems": manifest.get("fetch_problems", []),
        }
    return {**pointer_of(pointer), "degraded": [], "fetch_problems": []}

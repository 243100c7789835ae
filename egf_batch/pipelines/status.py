"""`status`: the state of one zone, and what is wrong with it. Never writes."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import time

import polars as pl

from egf_batch.evaluation.track_record import track_record
from egf_batch.forecasting.issuing import signals_for
from egf_batch.grid.days import stamp
from egf_batch.grid.editions import EVENING, MORNING
from egf_batch.history import quality
from egf_batch.history.archive import read_index
from egf_batch.history.merge import NO_ROWS
from egf_batch.publishing.forecast_log import read_forecast_log
from egf_batch.publishing.latest import ALL, read_editions, read_pointer
from egf_batch.publishing.manifest import listed_findings
from egf_batch.publishing.ranking import edition_of
from egf_batch.publishing.status import (
    Problem,
    Status,
    damaged_history,
    damaged_runs,
    freshness_of,
    last_run,
    last_weeks,
    missed_run,
    serving_models,
    stale_data,
    window_start,
)
from egf_batch.settings import Settings
from egf_batch.store.documents import DamagedError

EDITIONS = (MORNING, EVENING)


def status(settings: Settings, editions: Iterable[time] | None = None) -> Status:
    """`editions` should run daily; by default, those of the usual two that have ever run."""
    store, zone, now = settings.store, settings.zone, settings.now()
    index = read_index(store, zone)
    history_damage = damaged_history(store, zone, index)
    history, readable = NO_ROWS, False
    with suppress(DamagedError):  # which is among the problems
        history, readable = last_weeks(store, zone, now, index), True
    sound, findings = history, []
    if len(history):
        checked, since = quality.check_table(history, zone), window_start(zone, now, index)
        sound, findings = checked.sound_table(), checked.findings(since)
        history = history.filter(pl.col("time") >= since)
    data = freshness_of(zone, now, history, index)
    models, damage = serving_models(store, zone)
    published = read_editions(store, zone)
    pointers = {issue: pointer for issue in (ALL, *published) if (pointer := read_pointer(store, zone, issue))}
    if editions is None:
        ran = sorted({edition_of(pointer) for pointer in pointers.values()})
        editions = [clock for clock in ran if clock in EDITIONS] or ran or [EVENING]
    records = {
        issue: track_record(
            read_forecast_log(store, zone, issue),
            sound,
            zone,
            signals_for(zone, index, settings.choices),
            settings.today(),
        )
        for issue in published
    }
    editions = list(editions)
    problems = [
        *(problem for clock in editions for problem in missed_run(store, zone, now, clock)),
        *(stale_data(data) if readable else ()),
        *history_damage,
        *damage,
        *damaged_runs(store, zone, published, pointers),
        *(
            Problem(
                kind="drift",
                message=f"In the {clock:%H:%M} edition, {finding}. Check the data, then run `egf-batch train`.",
            )
            for clock in editions
            for issue, record in records.items()
            if issue == f"{clock:%H%M}"
            for finding in record["drift"]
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
        "last_run": last_run(store, pointers.get(ALL)),
        "track_record": records,
        "problems": problems,
    }

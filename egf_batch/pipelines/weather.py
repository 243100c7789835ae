"""Weather into the history."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from pathlib import Path

import polars as pl

from egf_batch.grid.tables import Readings
from egf_batch.history.archive import write_history
from egf_batch.history.imports import import_readings
from egf_batch.history.merge import Changes, merge_all
from egf_batch.history.objections import check_not_future
from egf_batch.pipelines.fetch import Update, fetch_feeds
from egf_batch.settings import Settings
from egf_batch.sources.base import SourceError
from egf_batch.sources.weather.open_meteo import ARCHIVE_BEGINS, Client
from egf_batch.sources.weather.table import read_perfect_weather

# A run fetches a little after its time of issue, and that forecast counts as the one of that time.
_GRACE = timedelta(minutes=45)


def fetch_weather(settings: Settings, first: date, last: date, issued_at: datetime | None) -> Update:
    """Fetch the past forecasts that these days lack and, for a run that is issued about now, the present one."""
    store, zone, now = settings.store, settings.zone, settings.now()
    client, problems = Client(settings), []
    if issued_at and now - issued_at <= _GRACE:
        try:
            write_history(store, zone, Readings(client.live(issued_at), None))
        except SourceError as error:
            problems.append(f"Could not fetch the weather forecast. {error}")
    return Update(tuple(problems)) + fetch_feeds(settings, [client.archive_feed()], (max(first, ARCHIVE_BEGINS), last))


def import_perfect_weather(settings: Settings, paths: Sequence[Path]) -> tuple[pl.DataFrame, Changes]:
    """Store the weather as it turned out, and return it. No forecast that is published ever sees it."""
    tables = [(str(path), read_perfect_weather(path)) for path in paths]
    check_not_future(tables, settings.zone, settings.now())
    table = merge_all([table for _, table in tables])
    return table, import_readings(settings.store, settings.zone, Readings(table, None), {}, paths, settings.now())

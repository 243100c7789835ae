"""Which weather forecasts a job asks for."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

import polars as pl

from egf_batch.grid.zones import Zone
from egf_batch.sources.base import Feed, SourceError
from egf_batch.sources.catalogue import Access
from egf_batch.sources.weather.open_meteo import ARCHIVE_BEGINS, Client

# A run fetches a little after its time of issue, and that forecast counts as the one of that time.
_GRACE = timedelta(minutes=45)


class Weather(NamedTuple):
    present: pl.DataFrame | None  # the forecast of the next days, for a run that is issued about now
    problems: tuple[str, ...]  # why it did not come
    past: Feed
    past_from: date  # its first day


def weather_for(zone: Zone, access: Access, issued_at: datetime | None) -> Weather:
    client, present, problems = Client(zone, access), None, []
    if issued_at and access.now() - issued_at <= _GRACE:
        try:
            present = client.live(issued_at)
        except SourceError as error:
            problems.append(f"Could not fetch the weather forecast. {error}")
    return Weather(present, tuple(problems), client.archive_feed(), ARCHIVE_BEGINS)

"""SMARD, the Bundesnetzagentur's market data: one file per series and week, and no token."""

from datetime import date
from functools import partial

import polars as pl

from egf_batch.grid.days import DAY, STEP, day_start
from egf_batch.grid.quantities import closures, series_of
from egf_batch.grid.tables import TIME
from egf_batch.grid.zones import Zone, bidding_zone
from egf_batch.sources.base import Feed, SourceError
from egf_batch.sources.catalogue import Access
from egf_batch.sources.http import Answer, RetryError, Service
from egf_batch.sources.smard.answers import FILTERS, PRICE_FILTERS, REGIONS, read_series, read_weeks

URL = "https://www.smard.de/app/chart_data"


def feeds(zone: Zone, access: Access) -> list[Feed]:
    client = _Client(zone, access)
    by_series: dict[str, list[str]] = {}
    for column in client.filters:
        by_series.setdefault(series_of(column.removesuffix("_consumption")), []).append(column)
    # The parts of one series come together, or their sum would be short of one.
    return [Feed(name, (name,), split, partial(client.week, columns)) for name, columns in by_series.items()]


def split(first: date, last: date) -> list[tuple[date, date]]:
    """Whole weeks from Monday, as SMARD files them."""
    mondays = [_monday(first) + DAY * days for days in range(0, (last - _monday(first)).days + 1, 7)]
    return [(max(first, monday), min(last, monday + 6 * DAY)) for monday in mondays]


def _monday(day: date) -> date:
    return day - DAY * day.weekday()


def _base(url: str) -> str:
    """A mirror may be named by its host, by its /app or by its /app/chart_data."""
    url = url.rstrip("/")
    if url.count("/") == 2:
        return f"{url}/app/chart_data"
    return f"{url}/chart_data" if url.endswith("/app") else url


class _Client:
    def __init__(self, zone: Zone, access: Access) -> None:
        self._zone = zone
        self._region = REGIONS[self._zone.name]
        self._service = Service("SMARD", _base(access.urls.get("smard", URL)), "EGF_SMARD_URL", access.now)
        price = PRICE_FILTERS.get(bidding_zone(self._zone).name)
        self.filters = FILTERS | ({"price": price} if price else {})
        self._weeks: dict[str, set[int]] = {}

    def week(self, columns: list[str], first: date, last: date) -> pl.DataFrame:
        start, end = day_start(first, self._zone), day_start(last + DAY, self._zone)
        stamp_ms = int(day_start(_monday(first), self._zone).timestamp()) * 1000
        closed = closures(self._zone)
        listed = [name for name in columns if first < closed.get(name, date.max) and stamp_ms in self._listed(name)]
        tables = [self._file(column, stamp_ms) for column in listed]
        table = pl.concat(tables, how="align") if tables else pl.DataFrame(schema={"time": TIME})
        return table.filter(pl.col("time").is_between(start, end, closed="left"))

    def _listed(self, column: str) -> set[int]:
        if column not in self._weeks:
            weeks = self._service.get(_read_index, self._index_path(column))
            # A 404 means "this region has no such series" only while SMARD serves one that every region has.
            if weeks is None and (column == "load" or not self._service.get(_read_index, self._index_path("load"))):
                raise SourceError("SMARD is out of service (HTTP 404). Check EGF_SMARD_URL, or run again later.")
            self._weeks[column] = weeks or set()
        return self._weeks[column]

    def _index_path(self, column: str) -> str:
        return f"{self.filters[column]}/{self._region}/index_quarterhour.json"

    def _file(self, column: str, stamp_ms: int) -> pl.DataFrame:
        def read(answer: Answer) -> pl.DataFrame:
            # No model needs pumping, so its absence must not cost the hydro generation.
            if answer.status == 404 and column.endswith("_consumption"):
                return pl.DataFrame(schema={"time": TIME})
            return read_series(_body(answer), column, STEP)

        number, region = self.filters[column], self._region
        return self._service.get(read, f"{number}/{region}/{number}_{region}_quarterhour_{stamp_ms}.json")


def _read_index(answer: Answer) -> set[int] | None:
    return None if answer.status == 404 else read_weeks(_body(answer))


def _body(answer: Answer) -> bytes:
    if answer.status != 200:
        raise RetryError(f"is out of service (HTTP {answer.status})")
    return answer.body

"""Forecasts of the DWD's ICON model, through Open-Meteo."""

import json
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

import polars as pl

from egf_batch.grid.days import DAY, local_day
from egf_batch.grid.quantities import WEATHER as WEATHER_QUANTITIES
from egf_batch.grid.tables import TIME
from egf_batch.grid.weather import weather_column
from egf_batch.grid.zones import Zone
from egf_batch.sources.base import Feed, FormatError, SourceError, UnavailableError
from egf_batch.sources.catalogue import WEATHER, Access
from egf_batch.sources.http import Answer, RetryError, Service, without_secrets
from egf_batch.sources.weather.points import Point, land_points, sea_points
from egf_batch.sources.weather.table import as_intervals

ARCHIVE_BEGINS = date(2024, 3, 1)
ARCHIVE_LEADS = range(1, 7)
LIVE_LEADS = range(1, 8)

_WIND = "wind_speed_120m"
_ON_LAND = {"wind_land": _WIND, "radiation": "shortwave_radiation", "temperature": "temperature_2m"}
_AT_SEA = {"wind_sea": _WIND}
_UNITS = {_WIND: "m/s", "shortwave_radiation": "W/m²", "temperature_2m": "°C"}
_DAYS_PER_REQUEST = 12  # with a day either side, the two weeks that count as one call
_REQUESTS_PER_MINUTE = 40  # one request counts as up to 22 calls, and 600 a minute are allowed
_RUN_DELAY = timedelta(hours=6)  # from a run's start to its publication, at most
_MIN_WEIGHT = 0.8  # of the points, for their mean to stand for the zone


class Client:
    def __init__(self, zone: Zone, access: Access) -> None:
        self._zone, self._key = zone, access.tokens.get(WEATHER)
        paying = "customer-" if self._key else ""
        own = access.urls.get(WEATHER)
        if own and not urlsplit(own).path.strip("/"):
            own = f"{own.rstrip('/')}/v1/forecast"
        service = partial(Service, "Open-Meteo", setting="EGF_WEATHER_URL", now=access.now, secret=self._key)
        self._live = service(own or f"https://{paying}api.open-meteo.com/v1/forecast")
        self._archive = service(
            own or f"https://{paying}previous-runs-api.open-meteo.com/v1/forecast",
            per_minute=None if own else _REQUESTS_PER_MINUTE,
        )

    def live(self, out_at: datetime) -> pl.DataFrame:
        """The present forecast of the next days, each in the vintage of its lead."""
        hours = self._ask(self._live, [""], {"forecast_days": len(LIVE_LEADS) + 2})[""]
        local = pl.col("time").dt.convert_time_zone(self._zone.timezone).dt.date()
        lead = (local - local_day(out_at, self._zone)).dt.total_days()
        parts = [_vintage(hours.filter(lead == k), f"live{k}", pl.lit(out_at)) for k in LIVE_LEADS]
        return pl.concat(parts, how="diagonal")

    def archive(self, first: date, last: date) -> pl.DataFrame:
        """Past forecasts of these days. `previous_dayN` was made N x 24 hours before its hour, so only N = k + 1 was
        out for all of a day by the morning k days before."""
        suffixes = [f"_previous_day{lead + 1}" for lead in ARCHIVE_LEADS]
        tables = self._ask(self._archive, suffixes, {"start_date": first - DAY, "end_date": last + DAY})
        midnight = pl.col("time").dt.convert_time_zone(self._zone.timezone).dt.truncate("1d")
        parts = [
            _vintage(tables[suffix], f"archive{lead}", midnight.dt.offset_by(f"-{lead}d") + _RUN_DELAY)
            for lead, suffix in zip(ARCHIVE_LEADS, suffixes, strict=True)
        ]
        return pl.concat(parts, how="align")

    def archive_feed(self) -> Feed:
        def split(first: date, last: date) -> list[tuple[date, date]]:
            starts = (first + DAY * offset for offset in range(0, (last - first).days + 1, _DAYS_PER_REQUEST))
            return [(start, min(start + DAY * (_DAYS_PER_REQUEST - 1), last)) for start in starts]

        return Feed("past weather forecasts", ("weather",), split, self.archive, lanes=2)

    def _ask(self, service: Service, suffixes: list[str], period: Mapping[str, object]) -> dict[str, pl.DataFrame]:
        """By suffix: the zone's weighted means on quarter hours."""
        columns: dict[str, list[pl.DataFrame]] = {suffix: [] for suffix in suffixes}
        for points, asked, cells in (
            (land_points(self._zone), _ON_LAND, "land"),
            (sea_points(self._zone), _AT_SEA, "sea"),
        ):
            if not points:
                continue
            keys = [key + suffix for key in asked.values() for suffix in suffixes]
            params = {
                "latitude": ",".join(str(point.latitude) for point in points),
                "longitude": ",".join(str(point.longitude) for point in points),
                "hourly": ",".join(keys),
                "models": "icon_seamless",
                "wind_speed_unit": "ms",
                "cell_selection": cells,
                **period,
                **({"apikey": self._key} if self._key else {}),
            }
            places = service.get(partial(_read, keys, len(points)), params=params)
            for suffix in suffixes:
                columns[suffix] += [_mean(places, points, key + suffix, name) for name, key in asked.items()]
        return {suffix: as_intervals(pl.concat(parts, how="align")) for suffix, parts in columns.items()}


def read_places(body: bytes, keys: list[str]) -> list[pl.DataFrame]:
    """An answer as one table per place: `time` in UTC, and the hourly values of these keys."""
    try:
        document = json.loads(body)
        tables = []
        for place in document if isinstance(document, list) else [document]:
            for key in keys:
                unit = _UNITS.get(key.partition("_previous_day")[0])
                if unit and place["hourly_units"][key] not in (unit, "undefined"):  # all null is "undefined"
                    raise FormatError(f"its {key} is not in {unit}.")
            local = pl.Series("time", place["hourly"]["time"], pl.String).str.to_datetime("%Y-%m-%dT%H:%M")
            times = (local - timedelta(seconds=place["utc_offset_seconds"])).dt.replace_time_zone("UTC").cast(TIME)
            tables.append(pl.DataFrame([times, *(pl.Series(key, place["hourly"][key], pl.Float64) for key in keys)]))
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError, pl.exceptions.PolarsError):
        raise FormatError("it is not the hourly forecast that was asked for.") from None
    return tables


def _read(keys: list[str], count: int, answer: Answer) -> list[pl.DataFrame]:
    if answer.status in (401, 403):
        raise UnavailableError(f"Open-Meteo refused access (HTTP {answer.status}). Check EGF_WEATHER_API_KEY.")
    if answer.status == 400:
        reason = without_secrets(answer.body[:2000].decode(errors="replace"))
        raise SourceError(f"Open-Meteo refused the query: {' '.join(reason.split())[:300]}")
    if answer.status != 200:
        raise RetryError(f"is out of service (HTTP {answer.status})")
    places = read_places(answer.body, keys)
    if len(places) != count:
        raise FormatError(f"it has {len(places)} places, not {count}.")
    return places


def _mean(places: list[pl.DataFrame], points: list[Point], key: str, name: str) -> pl.DataFrame:
    total = sum(point.weights[name] for point in points)
    weighted = pl.concat(
        place.select("time", value=key, weight=point.weights[name] / total)
        for place, point in zip(places, points, strict=True)
    ).drop_nulls()
    weight = pl.col("weight").sum()
    mean = pl.when(weight >= _MIN_WEIGHT).then((pl.col("value") * pl.col("weight")).sum() / weight)
    return weighted.group_by("time").agg(mean.alias(name))


def _vintage(table: pl.DataFrame, vintage: str, out_at: pl.Expr) -> pl.DataFrame:
    names = [name for name in WEATHER_QUANTITIES if name in table.columns]
    return table.filter(pl.any_horizontal(pl.col(names).is_not_null())).select(
        "time",
        *(pl.col(name).round(2).alias(weather_column(vintage, name)) for name in names),
        out_at.dt.epoch("s").cast(pl.Float64).alias(weather_column(vintage, "out")),
    )

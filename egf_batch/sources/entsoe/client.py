"""ENTSO-E's Transparency Platform. entsoe-py spells the queries; sending and reading them is ours."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

import pandas as pd  # type: ignore[import-untyped]
import polars as pl
import requests
from entsoe.entsoe import EntsoeRawClient
from entsoe.mappings import NEIGHBOURS

from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.quantities import GENERATION, OPERATOR_FORECASTS, WIND_AND_SOLAR, flow_from
from egf_batch.grid.tables import TIME
from egf_batch.grid.zones import Zone, bidding_zone, zone_in
from egf_batch.sources.base import Feed, FormatError, RejectedError, SourceError
from egf_batch.sources.catalogue import Access
from egf_batch.sources.entsoe import xml as entsoe_xml
from egf_batch.sources.entsoe.xml import Document
from egf_batch.sources.http import Answer, RetryError, Service, without_secrets

URL = "https://web-api.tp.entsoe.eu/api"
# 28 days are allowed, but 28 local days can be an hour longer, or all of February, and either is refused.
_DAYS_PER_REQUEST = 27
# Of the 400 allowed. A lone process keeps to half, so that a backfill resumed at once, or a second job, brings no ban.
_REQUESTS_PER_MINUTE = 390
_SERIES_PER_PAGE = 100
_MAX_PAGES = 10


def feeds(zone: Zone, access: Access) -> list[Feed]:
    client = Client(access)
    wind_and_solar = tuple(OPERATOR_FORECASTS[series] for series in WIND_AND_SOLAR)
    return [
        Feed("generation", GENERATION, split, partial(client.generation, zone), lanes=4),
        Feed("load", ("load",), split, partial(client.load, zone)),
        Feed("load forecast", ("tso_load",), split, partial(client.load_forecast, zone)),
        Feed("wind and solar forecast", wind_and_solar, split, partial(client.wind_and_solar_forecast, zone)),
        Feed("price", ("price",), split, partial(client.price, zone)),
    ]


def border_feeds(home: Zone, access: Access) -> dict[Zone, list[Feed]]:
    """For a zone and then each of its neighbours, the flows that its history keeps: each border among them once."""
    client, network = Client(access), [home, *neighbours(home)]
    return {
        zone: [
            Feed(f"flows {zone.name}/{to.name}", (flow_from(to.name),), split, partial(client.border, zone, to))
            for to in neighbours(zone)
            if to in network[position + 1 :]
        ]
        for position, zone in enumerate(network)
    }


def neighbours(zone: Zone) -> list[Zone]:
    """The bidding zones that border on one today."""
    known = {zone_in(name): others for name, others in NEIGHBOURS.items()}
    return [other for other in map(zone_in, known.get(zone, ())) if other and other.name != "DE-AT-LU"]


def split(first: date, last: date) -> list[tuple[date, date]]:
    """The days of each request for a longer period."""
    ends = [last - DAY * back for back in range(0, (last - first).days + 1, _DAYS_PER_REQUEST)]
    return [(max(first, end - DAY * (_DAYS_PER_REQUEST - 1)), end) for end in ends]


class _Relay(requests.Session):
    """Takes the place of entsoe-py's session, which has no time-out and puts the token into the address."""

    def __init__(self, send: Callable[[Mapping[str, object]], Document | None]) -> None:
        super().__init__()
        self._send = send
        self.document: Document | None = None

    def get(self, url: str | bytes, **options: Any) -> requests.Response:
        self.document = self._send({name: v for name, v in options["params"].items() if name != "securityToken"})
        handled = requests.Response()
        handled.status_code = 204
        return handled


class Client:
    """Each method gives a table as in `Readings` for the local days of one request (see `split`).

    The table is empty where ENTSO-E has no data. Any other outcome raises SourceError.
    """

    def __init__(self, access: Access) -> None:
        self._token = access.tokens.get("entsoe")
        self._service = Service(
            "ENTSO-E",
            access.urls.get("entsoe", URL),
            "EGF_ENTSOE_URL",
            access.now,
            secret=self._token,
            secret_header="SECURITY_TOKEN",
            per_minute=max(_REQUESTS_PER_MINUTE // max(access.processes, 2), 1),
        )

    def generation(self, zone: Zone, first: date, last: date) -> pl.DataFrame:
        return self._table("generation", zone, first, last, "query_generation", zone.eic)

    def load(self, zone: Zone, first: date, last: date) -> pl.DataFrame:
        return self._table("load", zone, first, last, "query_load", zone.eic)

    def load_forecast(self, zone: Zone, first: date, last: date) -> pl.DataFrame:
        return self._table("tso_load", zone, first, last, "query_load_forecast", zone.eic)

    def wind_and_solar_forecast(self, zone: Zone, first: date, last: date) -> pl.DataFrame:
        return self._table("tso_generation", zone, first, last, "query_wind_and_solar_forecast", zone.eic)

    def price(self, zone: Zone, first: date, last: date) -> pl.DataFrame:
        market = bidding_zone(zone)
        return self._table("price", market, first, last, "query_day_ahead_prices", market.eic, days_of=zone)

    def border(self, zone: Zone, neighbour: Zone, first: date, last: date) -> pl.DataFrame:
        """Both directions of the physical flow, as `flow_from_<neighbour>` and `flow_to_<neighbour>`."""
        inward, outward = (
            self._table("flow", zone, first, last, "query_crossborder_flows", source.eic, sink.eic)
            for source, sink in ((neighbour, zone), (zone, neighbour))
        )
        return inward.join(outward, on="time", how="full", coalesce=True).sort("time")

    def _table(
        self, kind: str, zone: Zone, first: date, last: date, query: str, *areas: str, days_of: Zone | None = None
    ) -> pl.DataFrame:
        if not self._token:
            raise RejectedError("ENTSO-E needs a token. Set ENTSOE_API_KEY.")
        if not (self._token.isascii() and self._token.isprintable()):
            raise RejectedError("ENTSOE_API_KEY holds characters that no token has. Copy the token again.")
        start, end = day_start(first, days_of or zone), day_start(last + DAY, days_of or zone)
        relay = _Relay(lambda params: self._service.get(partial(_read, kind, zone), params=params))
        # entsoe-py logs its key, so it never gets the real one.
        ask = partial(getattr(EntsoeRawClient("none", relay), query), *areas, pd.Timestamp(start), pd.Timestamp(end))
        pages = [pl.DataFrame(schema={"time": TIME})]
        for page in range(_MAX_PAGES):
            ask(**({"offset": page * _SERIES_PER_PAGE} if page else {}))
            if relay.document:
                pages.append(relay.document.table)
            if kind != "price" or not relay.document or relay.document.time_series < _SERIES_PER_PAGE:
                break
        # Answers can run past the days that were asked for.
        table = pl.concat(pages, how="diagonal").filter(pl.col("time").is_between(start, end, closed="left"))
        return table.group_by("time").agg(pl.all().drop_nulls().last()).sort("time")


def _read(kind: str, zone: Zone, answer: Answer) -> Document | None:
    if answer.status == 401:
        raise RejectedError("ENTSO-E rejected the token (HTTP 401). Check ENTSOE_API_KEY.")
    reason = None
    if answer.status == 200:
        root = entsoe_xml.parse(answer.body)
        reason = entsoe_xml.refusal(root)
        if reason is None:
            document = entsoe_xml.read_document(root, zone)
            if document.kind != kind:
                raise FormatError(f"it holds {document.kind}, not {kind}.")
            return document
    else:
        with suppress(FormatError):
            reason = entsoe_xml.refusal(entsoe_xml.parse(answer.body))
    if reason is None:
        # During outages, valid queries get a plain 404.
        raise RetryError(f"is out of service (HTTP {answer.status})")
    if reason.startswith("No matching data found") and answer.status in (200, 400):
        return None
    if "authentication failed" in reason.lower():
        raise RejectedError("ENTSO-E rejected the token. Check ENTSOE_API_KEY.")
    raise SourceError(f"ENTSO-E refused the query (HTTP {answer.status}): {without_secrets(reason)[:300]}")

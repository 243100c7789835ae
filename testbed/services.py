"""ENTSO-E and SMARD on loopback: they serve a wide table in the real format and enforce the real limits.

with Entsoe(table, now=moment) as server:
    settings = server.settings(store)          # or monkeypatch.setenv for each of server.environ
    server.fault = lambda request: Reply(503, b"down") if request.params["documentType"] == "A69" else None
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import polars as pl

from egf_batch.grid.zones import find_zone
from egf_batch.settings import Settings
from egf_batch.sources.catalogue import TOKEN_VARIABLES, URL_VARIABLES
from testbed import documents
from testbed.servers import CLOSED_URL

TOKEN = "5ec2e7-0000-4a11-b0b0-10ca1705e12e"
BERLIN = "Europe/Berlin"
# German time on the day before, a little ahead of the times from which the as-of view trusts them.
DRIVERS_OUT = {"tso_load": (10, 30), "price": (12, 55)}
WIND_AND_SOLAR_OUT = (18, 0)


@dataclass
class Request:
    path: str
    params: dict
    headers: dict
    line: str


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # promise the whole body, send this much
    silent: bool = False  # never answer
    drip: bool = False  # a byte at a time


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        service, address = self.server.service, urlsplit(self.path)
        if service.stopped.is_set():
            self.close_connection = True
            return
        request = Request(address.path, dict(parse_qsl(address.query)), dict(self.headers), self.path)
        service.requests.append(request)
        reply = service.fault(request) or service.answer(request)
        self.close_connection = reply.silent or reply.drip or reply.cut_at is not None
        if reply.silent:
            service.stopped.wait()
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if not reply.drip:
            self.wfile.write(reply.body[: reply.cut_at])
            return
        for byte in reply.body:
            self.wfile.write(bytes([byte]))
            if service.stopped.wait(0.02):
                return

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Service:
    """`table` is on quarter hours or hours. `now` (None: everything is out), `table` and `fault` may be changed."""

    def __init__(self, table, zone="DE-LU", now=None):
        self.table, self.zone, self.now = table, find_zone(zone), now
        self.fault = lambda request: None
        self.requests = []
        self.stopped = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.host = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """From here on, connections are refused."""
        if not self.stopped.is_set():
            self.stopped.set()
            self._server.shutdown()
            self._server.server_close()

    def settings(self, store, urls=None, **changes):
        """Settings that point at this server alone, and whose clock is the server's."""
        values = {
            "tokens": {name: self.environ[key] for name, key in TOKEN_VARIABLES.items() if key in self.environ},
            "urls": {name: self.environ.get(key, CLOSED_URL) for name, key in URL_VARIABLES.items()} | (urls or {}),
            "now": lambda: self.now or datetime.now(UTC),
        }
        return Settings(store, self.zone, **(values | changes))

    @property
    def step(self):
        return self.table["time"][1] - self.table["time"][0]

    def published(self, column, start, end):
        """The column's values in [start, end) that are out by now."""
        if column not in self.table.columns:
            return pl.DataFrame(schema={"time": self.table.schema["time"], column: pl.Float64})
        first, stop = self.table["time"].search_sorted(start), self.table["time"].search_sorted(end)
        rows = self.table[first:stop].select("time", column).drop_nulls()
        return rows.filter(pl.col("time") < self.out_until(column)) if self.now else rows

    def out_until(self, column):
        if column != "price" and not column.startswith("tso_"):
            return self.now - timedelta(hours=1) - self.step + timedelta(seconds=1)
        local = self.now.astimezone(find_zone("DE").tz)
        days = 2 if (local.hour, local.minute) >= DRIVERS_OUT.get(column, WIND_AND_SOLAR_OUT) else 1
        return (local.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=days)).astimezone(UTC)


class Entsoe(_Service):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.url = f"{self.host}/api"
        self.environ = {"EGF_ENTSOE_URL": self.url, "ENTSOE_API_KEY": TOKEN}
        self.per_minute = 400
        self.series_per_page = 100
        self._times = []

    def answer(self, request):
        params = request.params
        if request.path != "/api":
            return Reply(404, b"404 page not found")
        if request.headers.get("SECURITY_TOKEN", params.get("securityToken")) != TOKEN:
            return Reply(401, documents.acknowledgement("Authentication failed."))
        self._times.append(time.monotonic())
        if sum(moment > self._times[-1] - 60 for moment in self._times) > self.per_minute:
            return Reply(429, b"Max allowed requests per minute exceeded")
        start, end = (
            datetime.strptime(params[name], "%Y%m%d%H%M").replace(tzinfo=UTC) for name in ("periodStart", "periodEnd")
        )
        if not timedelta(0) < end - start <= timedelta(days=28):
            return Reply(400, documents.acknowledgement("Provided time interval is larger than maximum allowed 'P1M'."))
        kind = (params["documentType"], params.get("processType"))
        series = self._series(kind, params, start, end)
        if not series:
            return Reply(200, documents.acknowledgement("No matching data found for Data item."))
        return Reply(200, documents.market_document(*kind, series), {"Content-Type": "text/xml"})

    def _series(self, kind, params, start, end):
        area = params.get("in_Domain") or params.get("outBiddingZone_Domain")

        def one(column, start=start, end=end, **head):
            periods = documents.periods(self.published(column, start, end), self.step)
            return [documents.time_series(periods, **head)] if periods else []

        if kind[0] == "A11":
            inward = area == self.zone.eic
            other = find_zone(params["out_Domain"] if inward else area).name
            return one(f"flow_{'from' if inward else 'to'}_{other}", into=area, out_of=params["out_Domain"], flow=True)
        if kind[0] == "A44":
            priced = area == (find_zone("DE-LU") if self.zone.country == "DE" else self.zone).eic
            offset = int(params.get("offset", 0))
            return self._prices(area, start, end)[offset : offset + self.series_per_page] if priced else []
        if area != self.zone.eic:
            return []
        if kind[0] == "A65":
            return one("load" if kind[1] == "A16" else "tso_load", out_of=area)
        prefix = "tso_" if kind[0] == "A69" else ""
        return [
            series
            for name, code in documents.PSR_TYPES.items()
            for series in (
                *one(f"{prefix}{name}_consumption", out_of=area, psr_type=code),
                *one(f"{prefix}{name}", into=area, psr_type=code),
            )
        ]

    def _prices(self, area, start, end):
        """Whole local days, more than was asked for, each with the second auction ahead of the first."""
        day = (start - self.step).astimezone(self.zone.tz).replace(hour=0, minute=0)
        series = []
        while day < end:
            rows = self.published("price", day.astimezone(UTC), (day := day + timedelta(days=1)).astimezone(UTC))
            for sequence, prices in ((2, rows.with_columns(pl.col("price") + 7)), (1, rows)):
                if periods := documents.periods(prices, self.step, "price.amount"):
                    series.append(documents.time_series(periods, into=area, out_of=area, sequence=sequence))
        return series


class Smard(_Service):
    """The table must be on quarter hours. Its `hydro` is served as hydropower, with no pumped storage."""

    COLUMNS = {  # noqa: RUF012
        410: "load", 411: "tso_load", 1223: "lignite", 1224: "nuclear", 1225: "wind_offshore", 1226: "hydro",
        1227: "other_fossil", 1228: "other_renewable", 4066: "biomass", 4067: "wind_onshore", 4068: "solar",
        4069: "hard_coal", 4070: "pumped_storage", 4071: "gas", 4387: "pumped_storage_consumption",
        123: "tso_wind_onshore", 3791: "tso_wind_offshore", 125: "tso_solar", 4169: "price",
    }  # fmt: skip
    _PATH = re.compile(r"/app/chart_data/(\d+)/([\w-]+)/(?:index_quarterhour|\1_\2_quarterhour_(\d+))\.json")

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.url = f"{self.host}/app/chart_data"
        self.environ = {"EGF_SMARD_URL": self.url}

    def answer(self, request):
        match = self._PATH.fullmatch(request.path)
        column = match and match[2] == self.zone.name and self.COLUMNS.get(int(match[1]))
        if column not in self.table.columns:
            return Reply(404, b"Not Found")
        if not match[3]:
            times = self.published(column, self.table["time"][0], self.table["time"][-1] + self.step)["time"]
            weeks = times.gather_every(4).append(times.tail(1)).dt.convert_time_zone(BERLIN).dt.truncate("1w").unique()
            return Reply(body=json.dumps({"timestamps": sorted(weeks.dt.epoch("ms"))}).encode())
        monday = datetime.fromtimestamp(int(match[3]) / 1000, find_zone("DE").tz)
        start, end = monday.astimezone(UTC), (monday + timedelta(days=7)).astimezone(UTC)
        rows = self.published(column, start, end)
        if rows.is_empty() or (monday.weekday(), monday.hour, monday.minute) != (0, 0, 0):
            return Reply(404, b"Not Found")
        values = dict(zip(rows["time"].dt.epoch("ms"), rows[column] / (1 if column == "price" else 4), strict=True))
        pairs = [[stamp, values.get(stamp)] for stamp in range(int(match[3]), int(end.timestamp()) * 1000, 900_000)]
        return Reply(body=json.dumps({"meta_data": {"version": 1}, "series": pairs}).encode())

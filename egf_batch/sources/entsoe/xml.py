"""ENTSO-E's XML documents, read strictly: a document is understood whole or refused."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, NoReturn
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.days import STEP
from egf_batch.grid.quantities import consumption_of, flow_from, flow_to
from egf_batch.grid.tables import TIME
from egf_batch.grid.zones import Zone, zone_in
from egf_batch.sources.base import (
    EARLIEST,
    LATEST,
    RESOLUTIONS_MINUTES,
    STEP_MINUTES,
    FormatError,
    check_size,
)
from egf_batch.sources.entsoe.types import type_column

MAX_XML_BYTES = 128 * 2**20
RESOLUTION_CODES = {f"PT{minutes}M": minutes for minutes in RESOLUTIONS_MINUTES} | {"PT1H": 60}
_MAX_PERIOD_DAYS = 732
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The European day-ahead auction went from hours to quarter hours.
_QUARTER_HOUR_AUCTION = (datetime(2025, 9, 30, 22, tzinfo=UTC) - _EPOCH) // STEP
# By document type and process type.
_KINDS = {
    ("A75", "A16"): "generation",
    ("A74", "A16"): "generation",
    ("A65", "A16"): "load",
    ("A65", "A01"): "tso_load",
    ("A69", "A01"): "tso_generation",
    ("A44", ""): "price",
    ("A11", ""): "flow",
}
_AGAIN = "Download it again."


@dataclass(frozen=True)
class Document:
    kind: str
    table: pl.DataFrame
    time_series: int


class _Period(NamedTuple):
    start: int  # in quarter hours since 1970, like `stop`
    stop: int
    quarters: int  # per value
    positions: NDArray[np.int64]
    values: NDArray[np.float64]
    holds: bool  # curve A03 lists only changes


class _RootReachedError(Exception):
    pass


def parse(data: bytes) -> Element:
    if len(data) > MAX_XML_BYTES:
        raise FormatError(f"it is XML of more than {MAX_XML_BYTES // 2**20} MB. Download shorter periods.")

    def refuse_doctype(*_: object) -> NoReturn:
        raise FormatError("it is a web page or XML with a DOCTYPE, which ENTSO-E's data never has. " + _AGAIN)

    def stop(*_: object) -> NoReturn:
        raise _RootReachedError

    # Entities can only be declared ahead of the root, so a look at the start rules them out.
    prolog = expat.ParserCreate()
    prolog.StartDoctypeDeclHandler, prolog.StartElementHandler = refuse_doctype, stop
    data = data.lstrip()
    try:
        with suppress(_RootReachedError):
            prolog.Parse(data, True)
        return ElementTree.fromstring(data)
    except (expat.ExpatError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise FormatError(f"it is cut off or not XML ({error}). {_AGAIN}") from None


def refusal(root: Element) -> str | None:
    """The reason, if this is the acknowledgement that ENTSO-E sends in place of data."""
    if not root.tag.endswith("Acknowledgement_MarketDocument"):
        return None
    return " ".join(_text(root, "Reason/text").split())


def read_document(root: Element, zone: Zone) -> Document:
    if not root.tag.endswith("_MarketDocument"):
        raise FormatError("it is a web page or other XML, not a document of ENTSO-E. " + _AGAIN)
    document_type, process = _text(root, "type"), _text(root, "process.processType")
    kind = _KINDS.get((document_type, process)) or _KINDS.get((document_type, ""))
    if not kind:
        raise FormatError(
            f"its document type {document_type[:9]!r} with process type {process[:9]!r} is of no use here. "
            "Download generation per type, load, day-ahead forecasts, day-ahead prices or physical flows."
        )
    all_series = root.findall("{*}TimeSeries")
    periods: dict[str, list[_Period]] = defaultdict(list)
    for series in all_series:
        if column := _column(series, kind, zone):
            value = "price.amount" if kind == "price" else "quantity"
            periods[column] += [_period(period, value, _holds(series)) for period in series.iterfind("{*}Period")]
    return Document(kind, _table({column: found for column, found in periods.items() if found}), len(all_series))


def _text(element: Element, path: str) -> str:
    # Namespace versions vary.
    return element.findtext("/".join(f"{{*}}{name}" for name in path.split("/")), "").strip()


def _area_name(code: str) -> str:
    zone = zone_in(code)
    return zone.name if zone else code[:16]


def _column(series: Element, kind: str, zone: Zone) -> str | None:
    """Where this TimeSeries belongs, or None if it is not wanted."""
    into = _text(series, "inBiddingZone_Domain.mRID") or _text(series, "in_Domain.mRID")
    out_of = _text(series, "outBiddingZone_Domain.mRID") or _text(series, "out_Domain.mRID")
    if zone.eic not in (into, out_of) or not zone.eic:
        names = sorted({_area_name(code) for code in (into, out_of) if code}) or ["no area"]
        raise FormatError(f"it is for {' and '.join(names)}, not {zone.name}. Name its zone with --zone.")
    if _text(series, "cancelledTS") == "A01":
        return None
    if kind == "price":
        first_auction = _text(series, "classificationSequence_AttributeInstanceComponent.position") in ("", "1")
        day_ahead = _text(series, "contract_MarketAgreement.type") in ("", "A01")
        return kind if first_auction and day_ahead and _text(series, "currency_Unit.name") == "EUR" else None
    if (unit := _text(series, "quantity_Measure_Unit.name")) != "MAW":
        raise FormatError(f"its unit is {unit[:9]!r}, not megawatts (MAW). {_AGAIN}")
    if kind == "flow":
        return flow_from(_area_name(out_of)) if into == zone.eic else flow_to(_area_name(into))
    if kind in ("load", "tso_load"):
        return kind
    if not (code := _text(series, "MktPSRType/psrType")):
        raise FormatError(f"one of its series names no production type. {_AGAIN}")
    column = type_column(code) if into else consumption_of(type_column(code))
    return column if kind == "generation" else f"tso_{column}"


def _holds(series: Element) -> bool:
    curve = _text(series, "curveType") or "A01"
    if curve not in ("A01", "A03"):
        raise FormatError(f"its curve type {curve[:9]!r} is unknown. Download it with curveType=A01.")
    return curve == "A03"


def _quarter(text: str) -> int:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None or not EARLIEST <= moment <= LATEST or (moment - _EPOCH) % STEP:
        raise ValueError(f"{text} is not a UTC quarter hour from {EARLIEST.year} to {LATEST.year - 1}")
    return (moment - _EPOCH) // STEP


def _period(period: Element, value_tag: str, holds: bool) -> _Period:
    resolution = _text(period, "resolution")
    if resolution not in RESOLUTION_CODES:
        raise FormatError(f"its resolution is {resolution[:9]!r}. Download it in steps of 15, 30 or 60 minutes.")
    quarters = RESOLUTION_CODES[resolution] // STEP_MINUTES
    namespace = period.tag.removesuffix("Period")
    try:
        start, stop = _quarter(_text(period, "timeInterval/start")), _quarter(_text(period, "timeInterval/end"))
        points = period.findall(namespace + "Point")
        position_tag, value_tag = namespace + "position", namespace + value_tag
        positions = np.array([int(point.findtext(position_tag, "")) for point in points], np.int64)
        values = np.array([float(point.findtext(value_tag, "")) for point in points])
    except (ValueError, OverflowError) as error:
        raise FormatError(f"one of its times, positions or values is wrong ({str(error)[:90]}). {_AGAIN}") from None
    if not 0 <= stop - start <= _MAX_PERIOD_DAYS * 96:
        raise FormatError(f"a Period ends before its start or lasts over {_MAX_PERIOD_DAYS} days. {_AGAIN}")
    count = -((start - stop) // quarters)
    if len(np.unique(positions)) < len(positions) or ((positions < 1) | (positions > count)).any():
        raise FormatError(f"a Point comes twice or lies outside its Period. {_AGAIN}")
    if not np.isfinite(values).all():
        raise FormatError(f"one of its values is not a finite number. {_AGAIN}")
    return _Period(start, stop, quarters, positions, values, holds)


def _expanded(period: _Period) -> NDArray[np.float64]:
    values = np.full(-((period.start - period.stop) // period.quarters), np.nan)
    values[period.positions - 1] = period.values
    if period.holds:
        values = values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
    return values.repeat(period.quarters)[: period.stop - period.start]


def _precedence(column: str, period: _Period) -> int:
    """Where Periods overlap, the finer one wins. But old answers tell the main auction only by its whole hours."""
    return period.quarters if column == "price" and period.start < _QUARTER_HOUR_AUCTION else -period.quarters


def _table(periods: dict[str, list[_Period]]) -> pl.DataFrame:
    every = [period for found in periods.values() for period in found]
    first, stop = min((p.start for p in every), default=0), max((p.stop for p in every), default=0)
    check_size(max((stop - first) * len(periods), sum(period.stop - period.start for period in every)))
    times = pl.Series("time", np.arange(first, stop) * STEP_MINUTES * 60_000_000).cast(TIME)
    columns = []
    for column, found in periods.items():
        grid = np.full(stop - first, np.nan)
        for period in sorted(found, key=lambda period: _precedence(column, period)):
            values = _expanded(period)
            np.copyto(grid[period.start - first : period.stop - first], values, where=~np.isnan(values))
        columns.append(pl.Series(column, grid, nan_to_null=True))
    return pl.DataFrame([times, *columns])

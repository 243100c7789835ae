"""ENTSO-E's tables: the old and the new web downloads, the File Library, and what entsoe-py saves."""

import re
from dataclasses import replace

import polars as pl

from egf_batch.grid.quantities import DRIVERS, SERIES, consumption_of
from egf_batch.grid.zones import Zone, zone_in
from egf_batch.sources.base import FormatError
from egf_batch.sources.entsoe.types import is_type, type_column
from egf_batch.sources.entsoe.xml import RESOLUTION_CODES
from egf_batch.sources.files.file import LINE, File, Parsed, Sheet, tidy
from egf_batch.sources.files.numbers import numbers
from egf_batch.sources.files.rows import check_zone, named, on_grid, rows_of_zone, stated_clock
from egf_batch.sources.files.times import clock_in, read_stamps

_MW = r" ?[(\[]mw[)\]]"
# In a long table, "{}" stands for each row's production type.
_COLUMNS = {
    rf"(actual total load|totalload){_MW}.*|totalloadvalue": "load",
    rf"day-ahead total load forecast{_MW}.*": "tso_load",
    r"day-ahead price [(\[](eur|currency)/mwh[)\]].*|price(\[currency/mwh\])?": "price",
    rf"generation{_MW}|actualgenerationoutput({_MW})?": "{}",
    rf"consumption{_MW}|actualconsumption({_MW})?": consumption_of("{}"),
}
_PER_TYPE = re.compile(rf"(.+?) ?[-_,] ?actual (aggregated|consumption)({_MW})?")
_OLD_FORECAST = re.compile(rf"generation - (.+?){_MW} day ahead.*")
_FORECAST_FILES = {"solar": "tso_solar", "onshore": "tso_wind_onshore", "offshore": "tso_wind_offshore"}
_INTERVAL = r"mtu( \(.*\))?|time \(.*\)"
_AREA = re.compile(r"(?:\] -|/|^) ?(\w{3}\|.+|[^/\]]+ \((?!mw)\w\w\))$")
_LIBRARY_TIME = r"datetime(\(utc\))?"
_ENTSOE_PY_COLUMNS = {"actual load": "load", "load": "load", "forecasted load": "tso_load"}
_ONLY_IN_WIDE_TABLES = {"time", *SERIES, *DRIVERS} - {"load", "biomass", "nuclear", "solar", "waste"}
_INDEX = "|unnamed: 0|index"
# Columns that describe a row's values and hold none.
_LABELS = (
    rf"{_INTERVAL}|{_LIBRARY_TIME}|{_INDEX}|area.*|\w{{3}}\|.*|.*code|production ?type|sequence|contracttype|currency"
    "|updatetime.*|intraday period.*"
)
_NO_USE = "Download generation per type, load, day-ahead forecasts or day-ahead prices, and keep the header."


def _column(header: str) -> str | None:
    if match := _PER_TYPE.fullmatch(header):
        return type_column(match[1]) if match[2] == "aggregated" else consumption_of(type_column(match[1]))
    if match := _OLD_FORECAST.fullmatch(header):
        return f"tso_{type_column(match[1])}"
    return next((name for pattern, name in _COLUMNS.items() if re.fullmatch(pattern, header)), None)


def _names(sheet: Sheet) -> dict[str, str]:
    return {str(at): name for at, header in enumerate(sheet.header) if (name := _column(header))}


def _type_keys(sheet: Sheet, names: dict[str, str]) -> pl.Series | None:
    if not any("{}" in name for name in names.values()):
        return None
    column = sheet.find("production ?type")
    if column is None or sheet.rows[column].has_nulls():
        raise FormatError(f"not every row names its production type. {_NO_USE}")
    types = sheet.rows[column].cast(pl.String)
    if types.n_unique() > 100:
        raise FormatError(f"it names more than 100 production types. {_NO_USE}")
    return types.replace({name: type_column(name) for name in types.unique()})


def _first_auction(sheet: Sheet) -> Sheet:
    """Of prices, only the first day-ahead auction's in euros."""
    rows = sheet.rows
    for header, wanted in (
        ("sequence", r"(^|\D)1(\.0)?$|without"),
        ("contracttype", "day.?ahead"),
        ("currency", "eur"),
    ):
        if column := sheet.find(header):
            rows = rows.filter(pl.col(column).cast(pl.String).str.contains(f"(?i){wanted}").fill_null(True))
    if rows.is_empty() and not sheet.rows.is_empty():
        raise FormatError("it holds no price of the first day-ahead auction in EUR. Download that one.")
    return replace(sheet, rows=rows)


def _parsed(
    sheet: Sheet, names: dict[str, str], stamps: pl.DataFrame, timezone: str, minutes: pl.Series | None
) -> Parsed:
    if not names:
        raise FormatError(f"it is from ENTSO-E, but none of its columns is of use here. {_NO_USE}")
    values = named(sheet, numbers(sheet, list(names)), names)
    gridded = on_grid(sheet, stamps, timezone, values, minutes=minutes, keys=_type_keys(sheet, names))
    return Parsed(gridded.table, "entsoe", notes=(*gridded.notes, *sheet.left_out(names, _LABELS)))


def _is_web_header(header: list[str]) -> bool:
    intervals = [name for name in header if re.fullmatch(_INTERVAL, name)]
    return any(name.startswith("mtu") for name in intervals) or bool(
        intervals and any("total load" in n for n in header)
    )


def read_web(file: File, zone: Zone) -> Parsed | None:
    sheet = file.sheet(_is_web_header)
    if not sheet:
        return None
    # Old downloads name the area at the end of a header, and may have columns for several.
    areas = {str(at): m[1] for at, h in enumerate(sheet.header) if (m := _AREA.search(h))}
    check_zone(list(areas.values()), zone)
    sheet = _first_auction(rows_of_zone(sheet, sheet.find("area"), zone))
    names = {c: name for c, name in _names(sheet).items() if c not in areas or zone_in(areas[c]) == zone}
    if column := sheet.find(f"day-ahead{_MW}"):
        names[column] = _forecast_series(file.name)

    column = sheet.find(_INTERVAL) or ""
    cells, lines = sheet.rows[column].cast(pl.String), sheet.rows[LINE]
    label = cells.head(1).str.extract(r"\(([A-Za-z/]+)\)$").to_list()
    timezone = clock_in(sheet.name(column)) or clock_in(tidy(label[0] if label else "utc"))
    if timezone is None:
        raise FormatError("it does not say which clock its times are on. Download it in UTC or CET/CEST.")
    ends = cells.str.replace(r" ?\(\w+/\w+\)$", "").str.split_exact(" - ", 1).struct.unnest()
    starts, stops = (read_stamps(end.str.strip_chars(), lines, day_first=True) for end in ends)
    # Where clocks change, the two ends of an interval are an hour more or less apart than it lasts.
    length = pl.first()
    apart = (stops["clock"] - starts["clock"]).dt.total_minutes().to_frame()
    minutes = apart.select(pl.when(length.is_between(-59, 120)).then((length - 1) % 60 + 1).otherwise(length))
    return _parsed(sheet, names, starts, timezone, minutes.to_series())


def _forecast_series(file_name: str) -> str:
    words = re.sub(r"wind.?(and.?)?solar", "", file_name.lower())
    found = [column for word, column in _FORECAST_FILES.items() if word in words]
    if len(found) != 1:
        raise FormatError(
            "only its name tells which forecast it holds. Put one of SOLAR, ONSHORE and OFFSHORE into the name."
        )
    return found[0]


def read_file_library(file: File, zone: Zone) -> Parsed | None:
    sheet = file.sheet(lambda header: {"resolutioncode", "areacode"} <= set(header))
    if not sheet or not (column := sheet.find(_LIBRARY_TIME)):
        return None
    sheet = _first_auction(rows_of_zone(sheet, sheet.find("areacode"), zone))
    names = _names(sheet)
    if "load" in names.values() and (sheet.find(".*forecast.*") or "forecast" in file.name.lower()):
        # The day-ahead table has the columns of the measured one.
        if not re.search("day.?ahead", file.name.lower()):
            raise FormatError(f"it holds a load forecast other than the day-ahead one. {_NO_USE}")
        names = {column: "tso_load" for column, name in names.items() if name == "load"}
    codes = sheet.rows[sheet.find("resolutioncode") or ""].cast(pl.String).str.to_uppercase()
    minutes = codes.replace_strict(RESOLUTION_CODES, default=None, return_dtype=pl.Int64)
    return _parsed(sheet, names, read_stamps(sheet.rows[column], sheet.rows[LINE]), "UTC", minutes)


def _entsoe_py_column(header: str) -> str | None:
    header = re.sub(r"[()']|\.\d+$", "", header)  # pandas flattens two header rows to tuples, and numbers twins
    if _PER_TYPE.fullmatch(header):
        return _column(header)
    return type_column(header) if is_type(header) else _ENTSOE_PY_COLUMNS.get(header)


def _is_entsoe_py_header(header: list[str]) -> bool:
    known = [name for name in header if _entsoe_py_column(name)]
    if re.fullmatch(_INDEX, header[0]):
        ours = any(name in _ONLY_IN_WIDE_TABLES for name in header)
        return bool(known or header[1:] == ["0"]) and not ours
    return any(name.startswith(("fossil ", "hydro pumped", "actual load", "forecasted load")) for name in known)


def read_entsoe_py(file: File, zone: Zone) -> Parsed | None:
    sheet = file.sheet(_is_entsoe_py_header)
    if not sheet:
        return None
    headers = sheet.header
    below = [tidy(str(cell or "")) for row in sheet.rows.drop(LINE).head(1).rows() for cell in row]
    if any(cell.startswith("actual ") for cell in below):
        # A workbook merges the type's cell above its two directions.
        types = pl.Series([header or None for header in headers], dtype=pl.String).forward_fill().fill_null("")
        headers = [
            direction and f"{name} - {direction}"
            for name, direction in zip(types.str.replace(r"\.\d+$", ""), below, strict=True)
        ]
        sheet = replace(sheet, rows=sheet.rows[1:])
    names = {str(at): name for at, header in enumerate(headers) if (name := _entsoe_py_column(header))}
    time = sheet.find(_INDEX) if "0" in names else "0"
    if time is None:
        raise FormatError("its first column must hold the times. Save it with its index.")
    hint = file.name.lower()
    if headers[1:] == ["0"]:
        if "price" not in hint:
            raise FormatError("its column has no name. If it holds day-ahead prices, put `price` into the file's name.")
        names = {"1": "price"}
    elif set(names.values()) <= {"load", "solar", "wind_onshore", "wind_offshore"} and not sheet.find("actual .*"):
        # entsoe-py names a wind and solar forecast like the measurement.
        forecast = "forecast" in hint
        if "intraday" in hint or not (forecast or "load" in names.values() or re.search("actual|generation", hint)):
            raise FormatError(
                "entsoe-py gives measurements and forecasts these same columns. Put `actual` or, for a day-ahead "
                "forecast, `forecast` into the file's name."
            )
        names = {column: f"tso_{name}" if forecast else name for column, name in names.items()}
    stamps = read_stamps(sheet.rows[time], sheet.rows[LINE])
    return _parsed(sheet, names, stamps, stated_clock(sheet, time, stamps), None)

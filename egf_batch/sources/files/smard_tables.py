"""SMARD's downloads, as CSV or workbook, in German or English. Times are German, and amounts MWh per interval."""

import re

import polars as pl

from egf_batch.grid.quantities import WIND_AND_SOLAR, consumption_of, flow_from, flow_to
from egf_batch.grid.zones import Zone, bidding_zone
from egf_batch.sources.base import FormatError
from egf_batch.sources.files.file import LINE, File, Parsed, Sheet
from egf_batch.sources.files.numbers import numbers
from egf_batch.sources.files.rows import check_zone, named, on_grid
from egf_batch.sources.files.times import read_stamps
from egf_batch.sources.smard.answers import REGIONS, TIMEZONE, zone_name


def _letters(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def _by_spelling(spellings: dict[str, str]) -> dict[str, str]:
    return {_letters(spelling): name for name, listed in spellings.items() for spelling in listed.split("; ")}


_QUANTITIES = _by_spelling(
    {
        "load": "Netzlast; Gesamt (Netzlast); grid load; Total (grid load)",
        "biomass": "Biomasse; Biomass",
        "hydropower": "Wasserkraft; Hydropower",
        "wind_offshore": "Wind Offshore",
        "wind_onshore": "Wind Onshore",
        "solar": "Photovoltaik; Photovoltaics",
        "other_renewable": "Sonstige Erneuerbare; Other renewable",
        "nuclear": "Kernenergie; Nuclear",
        "lignite": "Braunkohle; Lignite",
        "hard_coal": "Steinkohle; Hard coal",
        "gas": "Erdgas; Fossil gas",
        "pumped_storage": "Pumpspeicher; Hydro pumped storage",
        "other_fossil": "Sonstige Konventionelle; Other conventional",
    }
)
_ONLY_IN_FORECASTS = {"sonstige", "other", "photovoltaikundwind", "photovoltaicsandwind"}
_ONLY_IN_ACTUALS = ("netzlastinkl", "gridloadincl")
_MARKETS = _by_spelling(
    {
        "DE-LU": "Deutschland/Luxemburg; Germany/Luxembourg",
        "DE-AT-LU": "DE/AT/LU",
        "AT": "Österreich; Oesterreich; Austria",
        "BE": "Belgien; Belgium",
        "CH": "Schweiz; Switzerland",
        "CZ": "Tschechien; Czech Republic",
        "DK1": "Dänemark 1; Denmark 1",
        "DK2": "Dänemark 2; Denmark 2",
        "FR": "Frankreich; France",
        "HU": "Ungarn; Hungary",
        "IT-NORD": "Italien (Nord); Northern Italy",
        "NL": "Niederlande; Netherlands",
        "NO2": "Norwegen 2; Norway 2",
        "PL": "Polen; Poland",
        "SE4": "Schweden 4; Sweden 4",
        "SI": "Slowenien; Slovenia",
    }
)
# Germany's cables to Sweden and Norway each end in one zone. SMARD sums the two Danish ones.
_NEIGHBOURS = _MARKETS | _by_spelling(
    {"DK": "Dänemark; Denmark", "LU": "Luxemburg; Luxembourg", "SE4": "Schweden; Sweden", "NO2": "Norwegen; Norway"}
)
_START, _END = "datum von|start date", "datum bis|end date"
_OLD_DAY, _OLD_START = "datum|date", "anfang|uhrzeit|start|time of day"
_AMOUNT = re.compile(r"(.*?) ?\[(.*?)\].*")


def _is_header(header: list[str]) -> bool:
    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in header)

    return has(_START) or (has(_OLD_DAY) and has(_OLD_START) and has(r".*\[.*mwh\].*"))


def read(file: File, zone: Zone) -> Parsed | None:
    sheet = file.sheet(_is_header)
    if not sheet:
        return None
    labelled = {str(at): match for at, name in enumerate(sheet.header) if (match := _AMOUNT.fullmatch(name))}
    amounts = {column: _letters(match[1]) for column, match in labelled.items() if match[2] == "mwh"}
    prices = {column: _letters(match[1]) for column, match in labelled.items() if match[2].endswith("/mwh")}
    hint = f"{file.name}\n{sheet.title}".lower()
    if prices:
        names = {c: "price" for c, name in prices.items() if _MARKETS.get(name) == bidding_zone(zone).name}
        check_zone([] if names else [_MARKETS[name] for name in prices.values() if name in _MARKETS], zone)
    else:
        _check_region(hint, zone)
        names = _flows(amounts, hint, zone) or _quantities(amounts, hint)
    if not names:
        raise FormatError(
            "it is from SMARD, but has no column of generation, consumption, physical flows [MWh] or day-ahead "
            "prices. Download one of those, and keep its header."
        )
    values = named(sheet, numbers(sheet, list(names), two_decimals=True), names)
    values = values.with_columns(pl.col("^flow_.*$").abs())  # imports are negative
    stamps, minutes = _times(sheet)
    gridded = on_grid(sheet, stamps, TIMEZONE, values, minutes=minutes, energy=() if prices else values.columns)
    return Parsed(gridded.table, "smard", notes=gridded.notes)


def _check_region(hint: str, zone: Zone) -> None:
    if zone.name not in REGIONS:
        raise FormatError(f"it is from SMARD, which does not cover {zone.name}. Name its zone with --zone.")
    region = re.search(r"^region: *([\w/-]+)", hint, re.MULTILINE)
    # The same download as CSV names no region, so Germany's workbook serves DE-LU as its CSV does.
    if region and (region[1], zone.name) != ("de", "DE-LU"):
        check_zone([zone_name(region[1])], zone)


def _flows(amounts: dict[str, str], hint: str, zone: Zone) -> dict[str, str]:
    names = {}
    for column, name in amounts.items():
        neighbour = _NEIGHBOURS.get(name[: -len("export")])
        if neighbour and name.endswith(("export", "import")) and neighbour not in zone.name.split("-"):
            names[column] = (flow_to if name.endswith("export") else flow_from)(neighbour)
    if names and re.search("kommerziell|commercial", hint):
        raise FormatError("it holds traded amounts. Download the cross-border physical flows instead.")
    return names


def _quantities(amounts: dict[str, str], hint: str) -> dict[str, str]:
    names = {column: _QUANTITIES[name] for column, name in amounts.items() if name in _QUANTITIES}
    if not names and re.search("prognos|forecast", hint):  # older load forecasts call it just "total"
        names = {c: "load" for c, name in amounts.items() if name in ("gesamt", "total") and len(amounts) <= 2}
    found = set(names.values())
    if not found:
        return {}
    if found - {"load", *WIND_AND_SOLAR} or any(name.startswith(_ONLY_IN_ACTUALS) for name in amounts.values()):
        pumping = not found - {"load", "pumped_storage"} and ("load" in found or re.search("verbrauch|consum", hint))
        return {c: consumption_of(name) if pumping and name != "load" else name for c, name in names.items()}
    forecast = bool(_ONLY_IN_FORECASTS & set(amounts.values()) or re.search("prognos|forecast", hint))
    if not _ONLY_IN_FORECASTS & set(amounts.values()) and forecast == bool(re.search("realisiert|actual", hint)):
        raise FormatError(
            "SMARD gives measurements and forecasts these same columns. Begin the file's name with Actual or "
            "Forecasted, as SMARD does."
        )
    if forecast and "intraday" in hint:
        raise FormatError("it holds intraday forecasts, which are not known a day ahead. Download the day-ahead ones.")
    return {column: f"tso_{name}" if forecast else name for column, name in names.items()}


def _times(sheet: Sheet) -> tuple[pl.DataFrame, pl.Series | None]:
    rows, start, end = sheet.rows, sheet.find(_START), sheet.find(_END)
    if start is None:
        day, clock = (pl.col(sheet.find(pattern) or "").cast(pl.String) for pattern in (_OLD_DAY, _OLD_START))
        return read_stamps(rows.select(day + " " + clock).to_series(), rows[LINE]), None
    if end is None or rows.is_empty():
        return read_stamps(rows[start], rows[LINE]), None
    both = read_stamps(pl.concat([rows[start], rows[end]]), pl.concat([rows[LINE], rows[LINE]]))
    stamps, ends = both[: len(rows)], both[len(rows) :]
    # The end is wrong where clocks change, so such a row takes the length of its neighbours.
    length = (ends["clock"] - stamps["clock"]).dt.total_minutes()
    lengths = length.to_frame("minutes").select(pl.when(pl.col("minutes").is_between(1, 60)).then("minutes"))
    return stamps, lengths["minutes"].forward_fill().backward_fill().fill_null(length)

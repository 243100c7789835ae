"""The wide table that `export` writes: `time` and one column per series, in mean MW."""

import re

from egf_batch.grid.quantities import DRIVERS, GENERATION, SERIES, WIND_AND_SOLAR, flow_from, flow_to
from egf_batch.grid.tables import Publisher
from egf_batch.grid.zones import Zone, zone_in
from egf_batch.sources.base import FormatError
from egf_batch.sources.files.file import LINE, File, Parsed, Sheet
from egf_batch.sources.files.numbers import numbers
from egf_batch.sources.files.rows import named, on_grid, rows_of_zone, stated_clock
from egf_batch.sources.files.times import read_stamps

_TIME = r"(time|timestamp|datetime)([ _]?[(\[].*[)\]]|[ _](utc|gmt|cet|eet|wet).*)?"
_WITH_UNIT = re.compile(r"(.*?)(?: ?[(\[](.*)[)\]]|[ _]([kmg]wh?))?")


def _column(header: str) -> tuple[str, str | None] | None:
    """Our name for a header, and the unit that it states."""
    match = _WITH_UNIT.fullmatch(header)
    assert match  # the pattern fits any line
    name, unit = re.sub("[ -]", "_", match[1]), match[2] or match[3]
    if flow := re.fullmatch(r"flow_(from|to)_(\w{2,16})", name):
        neighbour = found.name if (found := zone_in(flow[2])) else flow[2].upper().replace("_", "-")
        return (flow_from if flow[1] == "from" else flow_to)(neighbour), unit
    known = {series.replace("_", ""): series for series in (*SERIES, *DRIVERS)}.get(name.replace("_", ""))
    return (known, unit) if known else None


def _is_header(header: list[str]) -> bool:
    # pandas leaves the name of its index empty.
    return (not header[0] or any(re.fullmatch(_TIME, name) for name in header)) and any(map(_column, header))


def read(file: File, zone: Zone) -> Parsed | None:
    sheet = file.sheet(_is_header)
    if not sheet:
        return None
    sheet = rows_of_zone(sheet, sheet.find("zone"), zone)
    names = {}
    for at, header in enumerate(sheet.header):
        if found := _column(header):
            names[str(at)], unit = found
            if unit and not re.fullmatch(r"(eur|\W)/mwh" if found[0] == "price" else "mw", unit):
                raise FormatError(f"its column {header!r} is in another unit. Give mean MW, and prices in EUR/MWh.")
    time = sheet.find(_TIME) or "0"
    stamps = read_stamps(sheet.rows[time], sheet.rows[LINE])
    values = named(sheet, numbers(sheet, list(names)), names)
    gridded = on_grid(sheet, stamps, stated_clock(sheet, time, stamps), values)
    notes = sheet.left_out([*names, time], "zone|simulated|time_local")
    publisher, guessed = _publisher(sheet, set(names.values()), zone)
    return Parsed(gridded.table, publisher, guessed, (*gridded.notes, *notes))


def _publisher(sheet: Sheet, names: set[str], zone: Zone) -> tuple[Publisher, bool]:
    """SMARD has no `waste`. That tells the two apart only in Germany, and only in a table of the mix."""
    if sheet.find("simulated"):
        return "simulated", False
    if "waste" in names:
        return "entsoe", False
    if zone.country != "DE":
        return "entsoe", True
    return "smard", not names & (set(GENERATION) - set(WIND_AND_SOLAR))

"""ENTSO-E's production types: the code in XML, the name in tables, and our column."""

import re

TYPES = (
    ("B01", "Biomass", "biomass"),
    ("B02", "Fossil Brown coal/Lignite", "lignite"),
    ("B03", "Fossil Coal-derived gas", "coal_gas"),
    ("B04", "Fossil Gas", "gas"),
    ("B05", "Fossil Hard coal", "hard_coal"),
    ("B06", "Fossil Oil", "oil"),
    ("B07", "Fossil Oil shale", "oil_shale"),
    ("B08", "Fossil Peat", "peat"),
    ("B09", "Geothermal", "geothermal"),
    ("B10", "Hydro Pumped Storage", "pumped_storage"),
    ("B11", "Hydro Run-of-river and poundage", "run_of_river"),
    ("B11", "Hydro Run-of-river and pondage", "run_of_river"),
    ("B12", "Hydro Water Reservoir", "reservoir"),
    ("B13", "Marine", "marine"),
    ("B14", "Nuclear", "nuclear"),
    ("B15", "Other renewable", "misc_renewable"),
    ("B16", "Solar", "solar"),
    ("B17", "Waste", "waste"),
    ("B18", "Wind Offshore", "wind_offshore"),
    ("B19", "Wind Onshore", "wind_onshore"),
    ("B20", "Other", "other"),
    ("B25", "Energy storage", "energy_storage"),
)


def _slug(text: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))[:40]


_COLUMNS = {_slug(spelling): column for code, name, column in TYPES for spelling in (code, name)}


def is_type(code_or_name: str) -> bool:
    return _slug(code_or_name) in _COLUMNS


def type_column(code_or_name: str) -> str:
    """A type that is new to us is kept under its own name, and counts towards no series."""
    slug = _slug(code_or_name)
    return _COLUMNS.get(slug, f"type_{slug}")

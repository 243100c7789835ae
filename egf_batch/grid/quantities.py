"""What is measured, what is known ahead, and how production types add up to series.

The grouping is that of Unnewehr et al. (2022), doi:10.1016/j.cles.2022.100018.
"""

from datetime import date

from egf_batch.grid.zones import Zone

GENERATION = (
    "lignite",
    "hard_coal",
    "gas",
    "other_fossil",
    "nuclear",
    "biomass",
    "waste",
    "other_renewable",
    "hydro",
    "solar",
    "wind_onshore",
    "wind_offshore",
)
SERIES = ("load", *GENERATION)
WIND_AND_SOLAR = ("solar", "wind_onshore", "wind_offshore")

# The operators' day-ahead forecast of each series that has one.
OPERATOR_FORECASTS = {series: f"tso_{series}" for series in ("load", *WIND_AND_SOLAR)}
DRIVERS = (*OPERATOR_FORECASTS.values(), "price")
# Worked out from flows and the neighbours' generation, and then stored like measurements.
TRACED = ("net_import", "co2_intensity_consumed")

# Series made of several production types. Every other series is one type under the series' own name.
# `hydropower` is SMARD's run-of-river and reservoir in one.
PARTS = {
    "hydro": ("pumped_storage", "run_of_river", "reservoir", "hydropower"),
    "other_fossil": ("coal_gas", "oil", "oil_shale", "peat", "other"),
    "other_renewable": ("geothermal", "marine", "misc_renewable"),
}

_GERMAN_NUCLEAR_EXIT = {"nuclear": date(2023, 4, 16)}


def consumption_of(production_type: str) -> str:
    """The column for what plants of one type draw from the grid, such as pumping."""
    return f"{production_type}_consumption"


def flow_from(neighbour: str) -> str:
    """The column for the physical flow into a zone from the neighbour of this name [MW, never negative]."""
    return f"flow_from_{neighbour}"


def flow_to(neighbour: str) -> str:
    return f"flow_to_{neighbour}"


def is_flow(column: str) -> bool:
    return column.startswith((flow_from(""), flow_to("")))


def series_of(column: str) -> str:
    """The series that a production type counts towards. Any other column stands for itself."""
    return next((series for series, parts in PARTS.items() if column in parts), column)


def closures(zone: Zone) -> dict[str, date]:
    """For each series whose plants have all closed, the first local day without them."""
    return _GERMAN_NUCLEAR_EXIT if zone.country == "DE" and not zone.simulated else {}

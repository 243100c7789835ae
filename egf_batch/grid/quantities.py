"""The one table of quantities. Other modules ask it for a role, and list no series themselves.

The grouping of production types is that of Unnewehr et al. (2022), doi:10.1016/j.cles.2022.100018.
"""

from dataclasses import dataclass
from datetime import date, time, timedelta
from enum import Enum
from math import inf

from egf_batch.grid.zones import Zone


class Role(Enum):
    MEASURED = "measured"  # a target of the models
    KNOWN_AHEAD = "known ahead"  # a driver: published a day at a time, on the day before
    WEATHER = "weather"  # known ahead too, in several vintages
    DERIVED = "derived"  # follows from the mix
    TRACED = "traced"  # follows from flows and the neighbours' mix, and is then seen like a measurement
    PART = "part"  # a production type that the derived quantities need apart from its series


@dataclass(frozen=True)
class Quantity:
    name: str
    role: Role
    unit: str = "MW"
    bounds: tuple[float, float] = (0, 1e6)  # what it can be at all
    # When it is public: so long after its interval's end, or at this time of the day before on the market's clock.
    public: timedelta | time = timedelta(minutes=90)
    generation: bool = False
    renewable: bool = False
    follows_weather: bool = False
    parts: tuple[str, ...] = ()  # the production types that add up to it, unless it is one itself
    forecast_of: str | None = None  # the series of which it is the grid operators' day-ahead forecast
    auctioned: bool = False  # its days are those of the market's clock, not the zone's


def _generation(name: str, *parts: str, renewable: bool = False, follows_weather: bool = False) -> Quantity:
    return Quantity(
        name, Role.MEASURED, generation=True, renewable=renewable, follows_weather=follows_weather, parts=parts
    )


def _operators(series: str, public: time) -> Quantity:
    return Quantity(f"tso_{series}", Role.KNOWN_AHEAD, public=public, forecast_of=series)


_TABLE = (
    Quantity("load", Role.MEASURED),
    _generation("lignite"),
    _generation("hard_coal"),
    _generation("gas"),
    _generation("other_fossil", "coal_gas", "oil", "oil_shale", "peat", "other"),
    _generation("nuclear"),
    _generation("biomass", renewable=True),
    _generation("waste"),
    _generation("other_renewable", "geothermal", "marine", "misc_renewable", renewable=True),
    # `hydropower` is SMARD's run-of-river and reservoir in one.
    _generation("hydro", "pumped_storage", "run_of_river", "reservoir", "hydropower", renewable=True),
    _generation("solar", renewable=True, follows_weather=True),
    _generation("wind_onshore", renewable=True, follows_weather=True),
    _generation("wind_offshore", renewable=True, follows_weather=True),
    _operators("load", time(10, 45)),
    _operators("solar", time(18, 15)),
    _operators("wind_onshore", time(18, 15)),
    _operators("wind_offshore", time(18, 15)),
    # Its bounds are far outside the auction's own.
    Quantity("price", Role.KNOWN_AHEAD, "EUR/MWh", (-10_000, 100_000), time(13, 15), auctioned=True),
    Quantity("pumped_storage", Role.PART),
    Quantity("co2_intensity", Role.DERIVED, "g/kWh", (0, inf)),
    Quantity("renewable_share", Role.DERIVED, "%", (0, 100)),
    Quantity("residual_load", Role.DERIVED, "MW", (-inf, inf)),
    Quantity("marginal_rank", Role.DERIVED, "rank", (0, inf)),
    Quantity("net_import", Role.TRACED, "MW", (-inf, inf)),
    Quantity("co2_intensity_consumed", Role.TRACED, "g/kWh", (0, inf)),
    # At hub height where the turbines are, where the panels are, and where the people are.
    Quantity("wind_land", Role.WEATHER, "m/s", (0, 100)),
    Quantity("wind_sea", Role.WEATHER, "m/s", (0, 100)),
    Quantity("radiation", Role.WEATHER, "W/m²", (0, 1500)),
    Quantity("temperature", Role.WEATHER, "°C", (-80, 60)),
)
QUANTITIES = {quantity.name: quantity for quantity in _TABLE}


def with_role(*roles: Role) -> tuple[str, ...]:
    return tuple(quantity.name for role in roles for quantity in _TABLE if quantity.role == role)


SERIES = with_role(Role.MEASURED)
DRIVERS = with_role(Role.KNOWN_AHEAD)
WEATHER = with_role(Role.WEATHER)
TRACED = with_role(Role.TRACED)
GENERATION = tuple(quantity.name for quantity in _TABLE if quantity.generation)
RENEWABLE = tuple(quantity.name for quantity in _TABLE if quantity.renewable)
WIND_AND_SOLAR = tuple(quantity.name for quantity in _TABLE if quantity.follows_weather)
OPERATOR_FORECASTS = {quantity.forecast_of: quantity.name for quantity in _TABLE if quantity.forecast_of}
PARTS = {quantity.name: quantity.parts for quantity in _TABLE if quantity.parts}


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
    return {} if zone.simulated else zone.facts.closures

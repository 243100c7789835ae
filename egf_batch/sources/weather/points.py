"""Where the weather is taken, and how much each place counts."""

from typing import NamedTuple

from egf_batch.grid.zones import Zone


class Point(NamedTuple):
    latitude: float
    longitude: float
    weights: dict[str, float]  # by variable


# Rough figures for the region around each point: GW of wind, GW of solar, millions of people.
_GERMAN_LAND = [
    (54.3, 9.4, 9, 3, 5),  # Schleswig-Holstein and Hamburg
    (53.1, 7.9, 8, 4, 4),  # western Lower Saxony and Bremen
    (52.6, 10.0, 5, 4, 5),  # eastern Lower Saxony
    (53.8, 12.6, 4, 4, 2),  # Mecklenburg
    (52.5, 13.5, 9, 8, 6),  # Brandenburg and Berlin
    (51.7, 11.6, 7, 7, 4),  # Saxony-Anhalt and Thuringia
    (51.1, 13.3, 1, 4, 4),  # Saxony
    (51.5, 7.6, 8, 12, 18),  # North Rhine-Westphalia
    (50.0, 8.0, 7, 10, 11),  # Hesse, Rhineland-Palatinate and Saarland
    (48.6, 9.2, 2, 12, 11),  # Baden-Württemberg
    (49.6, 11.0, 2, 11, 5),  # northern Bavaria
    (48.3, 12.0, 1, 15, 8),  # southern Bavaria
]
_GERMAN_SEA = [(54.1, 6.5, 5), (54.7, 7.4, 2), (54.8, 13.8, 2)]  # GW: two parts of the North Sea, and the Baltic
_ON_LAND = ("wind_land", "radiation", "temperature")


def land_points(zone: Zone) -> list[Point]:
    """Outside Germany, nine points around the zone's centre that count alike."""
    if zone.country == "DE":
        return [Point(lat, lon, dict(zip(_ON_LAND, weights, strict=True))) for lat, lon, *weights in _GERMAN_LAND]
    alike = dict.fromkeys(_ON_LAND, 1.0)
    return [
        Point(zone.latitude + north, zone.longitude + east, alike) for north in (-1.5, 0, 1.5) for east in (-2, 0, 2)
    ]


def sea_points(zone: Zone) -> list[Point]:
    return [Point(lat, lon, {"wind_sea": gw}) for lat, lon, gw in _GERMAN_SEA] if zone.country == "DE" else []

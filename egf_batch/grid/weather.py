"""How weather is kept in a history.

One quarter hour has several forecasts. Each vintage is a set of columns: the variables, and `out`, the epoch second
from which that forecast was known.
"""

from collections.abc import Iterable

PERFECT = "perfect"  # the weather as it turned out


def weather_column(vintage: str, name: str) -> str:
    return f"weather_{vintage}_{name}"


def vintage_of(column: str) -> str | None:
    return column.split("_")[1] if column.startswith("weather_") else None


def vintages(columns: Iterable[str]) -> list[str]:
    return sorted({vintage for column in columns if (vintage := vintage_of(column))})

"""What counts as a rare day."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    dark_lull_percent: float = 15  # wind and solar over the day, below this share of load
    surplus_percent: float = 100  # renewables above this share of load ...
    surplus_hours: float = 1  # ... for this long in all

"""What a user may choose about the series that follow from the mix."""

from dataclasses import dataclass
from pathlib import Path

from egf_batch.grid.thresholds import Thresholds


@dataclass(frozen=True)
class SignalChoices:
    emission_factors: Path | None  # a table that replaces the built-in one
    merit_order: Path | None  # likewise
    flow_tracing: bool
    thresholds: Thresholds

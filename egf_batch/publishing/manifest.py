"""What a run says about itself."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime

import polars as pl

from egf_batch.grid.days import STEP
from egf_batch.grid.series import DRIVERS, SERIES
from egf_batch.grid.weather import VARIABLES as WEATHER
from egf_batch.history import quality
from egf_batch.history.view import EXTRAS, TODAY, Floats, View
from egf_batch.store.documents import Document

_LISTED_FINDINGS = 50


def stamp(moment: datetime) -> str:
    """A time as text of fixed length, which sorts as the times do."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def missing_inputs(view: View) -> list[str]:
    """Why a run on this view is degraded: what was due, and what the zone normally has, but is not there."""
    shortfall = view.shortfall
    reasons = [f"{name} for {view.days[TODAY + 1]} is missing" for name in DRIVERS if name in shortfall.drivers]
    if shortfall.drivers & set(WEATHER):
        reasons.append(f"the weather forecast for {view.days[TODAY + 1]} is missing")
    for hours in sorted({hours for _, hours in shortfall.late_hours}, reverse=True):
        names = ", ".join(name for name, late in shortfall.late_hours if late == hours)
        reasons.append(f"measurements are {hours} h late: {names}")
    return reasons


def freshness(inputs: pl.DataFrame) -> dict[str, str]:
    """For each column of a wide table, the end of its newest value."""
    newest = inputs.select(
        pl.col("time").filter(pl.col(name).is_not_null()).max().alias(name)
        for name in inputs.columns
        if name in (*SERIES, *DRIVERS, *EXTRAS)
    )
    return {name: stamp(last + STEP) for name, last in newest.row(0, named=True).items() if last}


def listed_findings(inputs: pl.DataFrame) -> list[Document]:
    """The newest findings of the quality checks."""
    newest = sorted(quality.findings(inputs), key=lambda finding: finding.end)[-_LISTED_FINDINGS:]
    return [asdict(finding) | {"start": stamp(finding.start), "end": stamp(finding.end)} for finding in newest]


def listed_weights(weights: Mapping[str, Floats], reported: list[str]) -> Document:
    """The ensemble's day-ahead weights by series and member."""
    return {
        name: {member: round(float(share[SERIES.index(name), 0]), 3) for member, share in weights.items()}
        for name in reported
    }

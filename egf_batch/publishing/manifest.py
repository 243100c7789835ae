"""What a run says about itself."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict

import polars as pl

from egf_batch.grid.arrays import Floats
from egf_batch.grid.days import STEP, stamp
from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.history.quality import Finding
from egf_batch.history.view import EXTRAS
from egf_batch.store.documents import Document

_LISTED_FINDINGS = 50


def freshness(inputs: pl.DataFrame) -> dict[str, str]:
    """For each column of a wide table, the end of its newest value."""
    newest = inputs.select(
        pl.col("time").filter(pl.col(name).is_not_null()).max().alias(name)
        for name in inputs.columns
        if name in (*SERIES, *DRIVERS, *EXTRAS)
    )
    return {name: stamp(last + STEP) for name, last in newest.row(0, named=True).items() if last}


def listed_findings(findings: Iterable[Finding]) -> list[Document]:
    """The newest findings of the quality checks."""
    newest = sorted(findings, key=lambda finding: finding.end)[-_LISTED_FINDINGS:]
    return [asdict(finding) | {"start": stamp(finding.start), "end": stamp(finding.end)} for finding in newest]


def listed_weights(weights: Mapping[str, Floats], reported: list[str]) -> Document:
    """The ensemble's day-ahead weights by series and member."""
    return {
        name: {member: round(float(share[SERIES.index(name), 0]), 3) for member, share in weights.items()}
        for name in reported
    }

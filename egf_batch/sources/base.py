"""What all sources share: the feed that a service offers, the ways it fails, and bounds on any input."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from egf_batch.grid.days import STEP
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.grid.quantities import SERIES, series_of

STEP_MINUTES = int(STEP.total_seconds()) // 60
RESOLUTIONS_MINUTES = (15, 30, 60)
# A history is one unbroken grid, so a single wild date would make every full read enormous.
EARLIEST, LATEST = datetime(1990, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
MAX_VALUES = 50_000_000


class FormatError(InputError):
    """A file or an answer that cannot be read. The message goes on from "Cannot read X: "."""


class SourceError(TemporaryError):
    """A service did not deliver. The message holds no secret."""


class UnavailableError(SourceError):
    """The service cannot be reached or wants no more requests, so there is no point in asking for another period."""


class RejectedError(UnavailableError):
    """The token is missing or wrong."""

    exit_code = InputError.exit_code


@dataclass(frozen=True)
class Feed:
    """One thing that a service can be asked for. Feeds succeed and fail apart."""

    label: str
    covers: tuple[str, ...]  # series and drivers
    split: Callable[[date, date], list[tuple[date, date]]]  # local days into those of single requests
    get: Callable[[date, date], pl.DataFrame]  # a table as in `Readings`; raises SourceError
    lanes: int = 1  # requests in flight


def defined_by_publisher(column: str) -> bool:
    """Load, generation and their forecasts differ between publishers. Prices, flows and weather do not."""
    known = series_of(column.removesuffix("_consumption")) in (*SERIES, "energy_storage")
    return known or column.startswith(("tso_", "type_"))


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Say which file a fault of format is in."""
    try:
        yield
    except FormatError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def check_years(times: pl.Series) -> None:
    wild = times.filter(~times.is_between(EARLIEST, LATEST, closed="left"))
    if len(wild):
        raise FormatError(
            f"it has a time in the year {wild.dt.year()[0]}, outside {EARLIEST.year} to {LATEST.year - 1}. Mend it."
        )


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise FormatError(f"it holds more than {MAX_VALUES:,} values. Split it into shorter periods.")

"""Filling the history."""

import io
import os
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import polars as pl

from egf_batch.api.arguments import Address, Day, as_day, day_or_none
from egf_batch.api.wording import public
from egf_batch.grid.days import check_period, local_day, utc_now
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import find_zone
from egf_batch.history.fetching import Fetched
from egf_batch.pipelines import fetch as fetching
from egf_batch.pipelines import import_files as importing
from egf_batch.settings import Config, load_settings
from egf_batch.sources import simulated
from egf_batch.sources.files.file import InMemory, Readable


@runtime_checkable
class PandasFrame(Protocol):
    """As much of one as is needed, so that pandas stays unloaded."""

    @property
    def index(self) -> Any: ...

    def to_csv(self, *, index: bool) -> str: ...


@public
def fetch(
    first: Day | None = None,
    last: Day | None = None,
    *,
    source: str | None = None,
    switch_source: bool = False,
    refresh: bool = False,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Fetched:
    """Download into the history (default: ten weeks up to tomorrow). What arrived before a failure is kept.

    `refresh` also asks for days that the history has. `switch_source` rebuilds the history from `source`.
    """
    loaded = load_settings(store, zone, settings)
    days = day_or_none(first, loaded.today()), day_or_none(last, loaded.today())
    fetched = fetching.fetch(loaded, *days, source, switch_source=switch_source, refresh=refresh)
    if fetched.problems:
        kept = ["What did arrive is kept, and the same command resumes."] if fetched.series else []
        unswitched = ["The history stays as it was until the new one is complete."] if switch_source else []
        raise fetched.update.failure(*kept, *unswitched).after(fetched)
    return fetched


@public
def import_files(
    *paths: Address | pl.DataFrame | pl.LazyFrame | PandasFrame,
    force: bool = False,
    undo: bool = False,
    perfect_weather: bool = False,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> importing.Imported:
    """Read downloaded files, or wide tables as files or frames, into the history: all of them, or none.

    What contradicts the history is refused unless `force` is set. `undo` takes back the last import instead.
    `perfect_weather` says that they hold the weather as it turned out.
    """
    if undo:
        if paths or force:
            raise InputError("undo takes back the last import, whatever its files. Call import_files(undo=True).")
        return importing.undo(load_settings(store, zone, settings))
    files = [_readable(each, number) for number, each in enumerate(paths or [None], 1)]
    loaded = load_settings(store, zone, settings)
    if perfect_weather:
        return importing.import_perfect_weather(loaded, files)
    return importing.import_files(loaded, files, force=force)


@public
def simulate(first: Day, last: Day, *, seed: int = 0) -> pl.DataFrame:
    """A wide table of a simulated grid, which only the zone SIMULATED imports. Nothing in it was measured."""
    zone = find_zone("SIMULATED")
    start, end = (as_day(day, local_day(utc_now(), zone)) for day in (first, last))
    check_period(start, end)
    return simulated.simulate(zone, start, end, seed).with_columns(simulated=True)


def _readable(given: object, number: int) -> Readable:
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser()
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        buffer = io.BytesIO()
        given.lazy().collect().write_parquet(buffer)
        return InMemory(f"frame {number}", buffer.getvalue())
    if isinstance(given, PandasFrame):
        # CSV needs no pyarrow, and keeps entsoe-py's two rows of headers. An index of row numbers holds no times.
        return InMemory(f"frame {number}", given.to_csv(index=given.index.dtype.kind not in "iu").encode())
    raise InputError("Give one or more paths or frames, each as an argument of its own: import_files(*paths).")

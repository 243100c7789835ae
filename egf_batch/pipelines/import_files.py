"""`import`: files into the history, all of them or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import PARTS
from egf_batch.grid.tables import Publisher, Readings
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import check_publisher, read_index
from egf_batch.history.contents import Content, contents
from egf_batch.history.coverage import combined, coverage_of, settled
from egf_batch.history.imports import import_readings, undo_import
from egf_batch.history.merge import NO_ROWS, Changes, merge, merge_all
from egf_batch.history.objections import check_consistent, check_not_future
from egf_batch.progress import progress
from egf_batch.settings import Settings
from egf_batch.sources.base import defined_by_publisher
from egf_batch.sources.catalogue import PUBLISHERS
from egf_batch.sources.files import read_file
from egf_batch.sources.files.file import Parsed, Readable
from egf_batch.sources.weather.table import read_perfect_weather


@dataclass(frozen=True)
class FileRead:
    path: str
    format: str
    series: tuple[Content, ...]
    other_columns: tuple[str, ...]  # stored, but part of no series: pumping, batteries, new types
    notes: tuple[str, ...]


@dataclass(frozen=True)
class TakenBack:
    files: tuple[str, ...]
    imported_at: datetime


@dataclass(frozen=True)
class Imported:
    """What an import, or taking one back, did to the history. A value is one column's in one quarter hour."""

    publisher: Publisher | None
    changed: bool
    files: tuple[FileRead, ...]
    values_added: int
    values_changed: int
    values_removed: int  # by an import, only production types that a newer sum of them contradicts
    undone: TakenBack | None = None


@dataclass(frozen=True, kw_only=True)
class ImportedWeather(Imported):
    quarter_hours: int


def import_files(settings: Settings, paths: Sequence[Readable], *, force: bool = False) -> Imported:
    """Where files overlap, the later one counts as the newer revision. `force` takes what contradicts the history."""
    store, zone, now = settings.store, settings.zone, settings.now()
    held = read_index(store, zone).publisher
    read = [(path, *read_file(path, zone)) for path in progress(paths, "Reading")]
    publisher = _publisher(zone, held, [(path, parsed) for path, _, parsed in read])
    tables = [merge(NO_ROWS, parsed.table.fill_nan(None)) for *_, parsed in read]
    named = list(zip(map(str, paths), tables, strict=True))
    check_not_future(named, zone, now)
    covered = settled(combined(*(coverage_of(table, zone) for table in tables)), settings.today())
    check = None if force else partial(check_consistent, named, zone)
    changes = import_readings(
        store, zone, Readings(merge_all(tables), publisher), covered, [path.name for path in paths], now, check
    )
    files = []
    for (path, name, parsed), table in zip(read, tables, strict=True):
        series = contents(table, zone)
        counted = {"time", *(content.series for content in series), *(part for ps in PARTS.values() for part in ps)}
        others = tuple(column for column in table.columns if column not in counted)
        files.append(FileRead(str(path), name, series, others, parsed.notes))
    return Imported(
        publisher or held, changes != Changes(), tuple(files), changes.added, changes.changed, changes.removed
    )


def import_perfect_weather(settings: Settings, paths: Sequence[Readable]) -> ImportedWeather:
    """Store the weather as it turned out. No forecast that is published ever sees it."""
    store, zone, now = settings.store, settings.zone, settings.now()
    tables = [(str(path), read_perfect_weather(path)) for path in paths]
    check_not_future(tables, zone, now)
    table = merge_all([table for _, table in tables])
    changes = import_readings(store, zone, Readings(table, None), {}, [path.name for path in paths], now)
    counts = changes.added, changes.changed, changes.removed
    return ImportedWeather(None, changes != Changes(), (), *counts, quarter_hours=len(table))


def undo(settings: Settings) -> Imported:
    """Take back the last import that changed a value. What was fetched since stays."""
    last, changes, index = undo_import(settings.store, settings.zone, settings.now())
    taken_back = TakenBack(last.files, last.at)
    return Imported(
        index.publisher, changes != Changes(), (), changes.added, changes.changed, changes.removed, taken_back
    )


def _publisher(zone: Zone, held: Publisher | None, files: list[tuple[Readable, Parsed]]) -> Publisher | None:
    """Whose definitions the files follow. Prices and flows are the same everywhere, so they bind a history to none."""
    for _, parsed in files:
        check_publisher(zone, None, parsed.publisher)
    binding = [
        (path, parsed)
        for path, parsed in files
        if parsed.publisher == "simulated" or any(map(defined_by_publisher, parsed.table.columns))
    ]
    sure = {parsed.publisher: path for path, parsed in binding if parsed.publisher and not parsed.guessed}
    if len(sure) > 1:
        origins = " and ".join(f"{path} is from {PUBLISHERS[publisher].publisher}" for publisher, path in sure.items())
        raise InputError(
            f"{origins}. They define the series differently, so they are not spliced. Import each into a --store of "
            "its own."
        )
    return next(iter(sure), None) or (held or binding[0][1].publisher if binding else None)

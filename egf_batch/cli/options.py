"""Options that several commands share."""

import functools
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from egf_batch.settings import Settings

_DAY_WORDS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_YEARS = range(1950, 2200)
TABLE_SUFFIXES = (".parquet", ".csv", ".json")


class _Day(click.ParamType[date | timedelta]):
    """A date, or a word as an offset from today, which only the zone's clock can settle."""

    name = "date"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> date | timedelta:
        if value.lower() in _DAY_WORDS:
            return timedelta(days=_DAY_WORDS[value.lower()])
        try:
            day = date.fromisoformat(value)
        except ValueError:
            self.fail(f"{value!r} is not a date. Write YYYY-MM-DD, today, tomorrow or yesterday.", param, ctx)
        if day.year not in _YEARS:
            self.fail(f"{value} is not between the years {_YEARS[0]} and {_YEARS[-1]}.", param, ctx)
        return day


class OutputFile(click.ParamType[Path]):
    """A file to write, checked before any work is done."""

    name = "file"

    def __init__(self, *suffixes: str) -> None:
        self._suffixes = suffixes

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value)
        if path.suffix.lower() not in self._suffixes:
            self.fail(f"the name must end in {' or '.join(self._suffixes)}.", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"the folder {path.parent} does not exist. Create it first.", param, ctx)
        return path


DAY = _Day()
TABLE_FILE = OutputFile(*TABLE_SUFFIXES)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Add --store and --zone, and call the command with `Settings` first and with day words turned into dates."""

    @click.option("--store", metavar="PATH|s3://bucket/prefix", help="Where data lives. [EGF_STORE; ./egf-store]")
    @click.option("--zone", metavar="NAME", help="The area, such as DE-LU or FR. [EGF_ZONE; DE-LU]")
    @functools.wraps(command)
    def run(store: str | None, zone: str | None, **options: Any) -> None:
        from egf_batch.settings import load_settings

        settings = load_settings(store, zone)
        command(settings, **{name: _settled(value, settings) for name, value in options.items()})

    return run


def _settled(value: Any, settings: "Settings") -> Any:
    return settings.today() + value if isinstance(value, timedelta) else value

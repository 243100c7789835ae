"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from datetime import date, time
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from egf_batch.grid.days import DAY_WORDS, YEARS
from egf_batch.runner import logs

if TYPE_CHECKING:
    pass


class _Day(click.ParamType[date | str]):
    """A date, or a word such as today, which only the zone's clock can settle."""

    name = "date"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> date | str:
        if value.lower() in DAY_WORDS:
            return value
        try:
            day = date.fromisoformat(value)
        except ValueError:
            self.fail(f"{value!r} is not a date. Write YYYY-MM-DD, today, tomorrow or yesterday.", param, ctx)
        if day.year not in YEARS:
            self.fail(f"{value} is not between the years {YEARS[0]} and {YEARS[-1]}.", param, ctx)
        return day


class _Clock(click.ParamType[time]):
    name = "HH:MM"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> time:
        if not (match := re.fullmatch(r"([01]?\d|2[0-3]):?([0-5]\d)", value)):
            self.fail(f"{value!r} is not a time of day. Write HH:MM, such as 18:30.", param, ctx)
        return time(int(match[1]), int(match[2]))


class _Clocks(click.ParamType[tuple[time, ...]]):
    name = "HH:MM,HH:MM"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[time, ...]:
        return tuple(CLOCK.convert(part.strip(), param, ctx) for part in value.split(","))


class _Timezone(click.ParamType[ZoneInfo]):
    name = "area/city"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> ZoneInfo:
        try:
            return ZoneInfo(value)
        except (KeyError, ValueError, OSError):
            self.fail(f"{value!r} is not a time zone. Write one like Europe/Berlin.", param, ctx)


class _Names(click.ParamType[tuple[str, ...]]):
    name = "a,b"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, ...]:
        return tuple(value.split(","))


class _OutputFile(click.ParamType[Path]):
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
CLOCK = _Clock()
CLOCKS = _Clocks()
TIMEZONE = _Timezone()
NAMES = _Names()
TABLE_FILE = _OutputFile(".parquet", ".csv", ".json")
PAGE_FILE = _OutputFile(".html", ".htm")

store_option = click.option(
    "--store", metavar="PATH|s3://bucket/prefix", help="Where data lives. [EGF_STORE; ./egf-store]"
)
offline_option = click.option(
    "--offline", is_flag=True, envvar="EGF_OFFLINE", help="Use the history as it is; fetch nothing. [EGF_OFFLINE]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
report_option = click.option("--report", type=PAGE_FILE, help="Also write a page with charts to this .html file.")
resolution_option = click.option(
    "--resolution",
    type=click.Choice(["15min", "1h"], case_sensitive=False),
    default="15min",
    help="The step of --output; 1h gives the means of the quarter hours. [15min]",
)


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Add --store and --zone, and call the command with `Settings` first."""

    @store_option
    @click.option("--zone", envvar="EGF_ZONE", metavar="NAME", help="The area, such as DE-LU or FR. [EGF_ZONE; DE-LU]")
    @functools.wraps(command)
    def run(store: str | None, zone: str | None, **options: Any) -> None:
        from egf_batch.settings import load_settings

        settings = load_settings(store, zone and zone.strip())
        logs.zone_name.set(settings.zone.name)
        command(settings, **options)

    return run


def with_request(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say what to forecast, and hand them to the command as one `request`."""

    @click.option("--days", type=int, envvar="EGF_DAYS", help="How many days to forecast, 1 to 7. [EGF_DAYS; 1]")
    @click.option(
        "--issue-time",
        type=CLOCK,
        envvar="EGF_ISSUE_TIME",
        help="Time of issue on the day before, German time in every zone. [EGF_ISSUE_TIME; 18:30]",
    )
    @click.option("--models", type=NAMES, help="Whose rows come out. [persistence,pslp,tso,sarima,lstm,trees,ensemble]")
    @click.option("--pslp-profiles", type=int, help="How many days of a type PSLP averages. [3]")
    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        from egf_batch.forecasting.issuing import Request

        given = {name: options.pop(name) for name in ("days", "issue_time", "models", "pslp_profiles")}
        request = Request(**{name: value for name, value in given.items() if value is not None})
        command(*arguments, request=request, **options)

    return run

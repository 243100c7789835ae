"""Times as people write them, turned into UTC. Nothing is guessed that the file cannot settle."""

import re
from contextlib import suppress
from datetime import date, datetime
from itertools import pairwise

import polars as pl

from egf_batch.grid.tables import TIME
from egf_batch.sources.base import FormatError, check_years

CET = "Europe/Berlin"
_CLOCKS = {"utc": "UTC", "gmt": "UTC", "cet": CET, "cest": CET, "eet": "Europe/Athens", "wet": "Europe/Lisbon"}
_HOURS_AHEAD = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}

_STAMP = (
    r"^(?<date>[0-9]{1,4}[-./][0-9]{1,2}[-./][0-9]{1,4}|[a-z]+\.? [0-9]{1,2},? [0-9]{4}"
    r"|[0-9]{1,2}[- ][a-z]+[- ][0-9]{2,4})"
    r"(?:(?:t|,?\s+)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?\s*(?<half>[ap]m)?)?"
    r"\s*(?:(?<sign>[-+])(?<hours>[01][0-9]):?(?<minutes>[0-5][0-9])?|\(?(?<label>"
    + "|".join(_HOURS_AHEAD)
    + r")\)?)?$"
)
_DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y")
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", *_DAY_FIRST, "%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
)
_MAX_DATES = 50_000


def clock_in(header: str) -> str | None:
    """The time zone that a header names, as `time (UTC)` and `MTU (CET/CEST)` do."""
    if re.search(r"(utc|gmt) ?[-+]", header):
        return None
    return next((_CLOCKS[word] for word in re.findall("[a-z]+", header) if word in _CLOCKS), None)


def read_stamps(cells: pl.Series, lines: pl.Series, *, day_first: bool = False) -> pl.DataFrame:
    """The time on the `clock` and, where a cell says so, the minutes that this clock is `ahead` of UTC."""
    if isinstance(cells.dtype, pl.Datetime):
        zoned = cells.dtype.time_zone is not None
        clock = (cells.dt.convert_time_zone("UTC") if zoned else cells).dt.replace_time_zone(None)
        stamps = clock.dt.cast_time_unit("us").to_frame("clock")
        stamps = stamps.with_columns(ahead=pl.lit(0 if zoned else None, pl.Int64))
    elif cells.dtype == pl.String:
        stamps = _from_text(cells, day_first)
    else:
        raise FormatError(f"its times are of the type {cells.dtype}. Write them like 2024-06-15T10:00:00Z.")
    if stamps["clock"].has_nulls():
        row = stamps["clock"].is_null().arg_true()[0]
        raise FormatError(
            f"{str(cells[row] or '')[:50]!r} in line {lines[row]} is not a time. Write it like the others, or like "
            "2024-06-15T10:00:00Z, or delete the line."
        )
    check_years(stamps["clock"].dt.replace_time_zone("UTC"))
    return stamps


def _from_text(cells: pl.Series, day_first: bool) -> pl.DataFrame:
    # Long tables repeat each time once per type.
    distinct = cells.unique(maintain_order=True)
    parts = distinct.str.to_lowercase().str.replace_all(r"\s+", " ").str.extract_groups(_STAMP).struct.unnest()
    dates = _dates(parts["date"].drop_nulls().unique(maintain_order=True).to_list(), day_first)
    hour, minute, hours, minutes = (pl.col(n).cast(pl.Int64) for n in ("hour", "minute", "hours", "minutes"))
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    # A spreadsheet drops midnight's time, and its binary fractions land just off the second.
    seconds = (hour * 3600 + minute * 60).fill_null(0) + pl.col("second").cast(pl.Float64).round().fill_null(0)
    day = pl.col("date").replace_strict(dates, default=None, return_dtype=pl.Date).cast(pl.Datetime("us"))
    offset = (hours * 60 + minutes.fill_null(0)) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    stamps = parts.select(
        cell=distinct,
        clock=pl.when(seconds < 86_400).then(day + pl.duration(seconds=seconds.cast(pl.Int64))),
        ahead=pl.coalesce(offset, 60 * pl.col("label").replace_strict(_HOURS_AHEAD, return_dtype=pl.Int64)),
    )
    return cells.to_frame("cell").join(stamps, on="cell", how="left", maintain_order="left").drop("cell")


def _dates(texts: list[str], day_first: bool) -> dict[str, date]:
    """Each text's date, by the one spelling that fits most of them."""
    if len(texts) > _MAX_DATES:
        raise FormatError(f"it has more than {_MAX_DATES:,} different dates. Check its time column.")
    readings = {}
    for spelling in _DATE_FORMATS:
        if any(_date(text, spelling) for text in texts[:3]):
            readings[spelling] = {text: day for text in texts if (day := _date(text, spelling))}
    most = max(map(len, readings.values()), default=0)
    fitting = {spelling: dates for spelling, dates in readings.items() if len(dates) == most}
    first = next(iter(fitting.values()), {})
    if all(dates == first for dates in fitting.values()) or day_first or most < len(texts):
        return first
    # 01/02 and 02/02 are consecutive days in only one reading.
    unbroken = [d for d in fitting.values() if any((b - a).days == 1 for a, b in pairwise(sorted(d.values())))]
    if len(unbroken) != 1:
        raise FormatError(f"the date {texts[0]} can be day/month or month/day. Write dates as YYYY-MM-DD.")
    return unbroken[0]


def _date(text: str, spelling: str) -> date | None:
    with suppress(ValueError):
        return datetime.strptime(text, spelling).date()  # noqa: DTZ007
    return None


def to_utc(stamps: pl.DataFrame, timezone: str, keys: pl.Series | None = None) -> pl.DataFrame:
    """The UTC `time` of each stamp, on the clock of `timezone` unless it carries its own offset.

    The hour that autumn doubles is told apart by order among the rows of one key. Where order cannot tell, `time`
    is null and `doubled` is true. In the hour that spring skips, `time` is null.
    """
    clock = pl.col("clock")
    early, late = (
        clock.dt.replace_time_zone(timezone, ambiguous=which, non_existent="null").dt.convert_time_zone("UTC")
        for which in ("earliest", "latest")
    )
    table = stamps.with_columns(key=0 if keys is None else keys, early=early, late=late)
    table = table.with_columns(doubled=(pl.col("early") != pl.col("late")).fill_null(False))
    local = pl.col("early")
    if table["doubled"].any():
        steps = clock.filter(~pl.col("doubled")).diff().dt.total_seconds()
        # Joined files may come in any order, so only the great majority of steps has to agree.
        table = table.with_columns(rising=((steps > 0).sum() / (steps != 0).sum()).fill_nan(1).over("key"))
        turn = pl.int_range(pl.len()).over("key", "clock")
        pairs = pl.len().over("key", "clock") == 2
        rising, falling = pl.col("rising") > 0.9, pl.col("rising") < 0.1
        local = (
            pl.when(~pl.col("doubled")).then("early")
            .when(pairs & (rising | falling)).then(pl.when((turn == 0) == rising).then("early").otherwise("late"))
        )  # fmt: skip
    stated = (clock - pl.duration(minutes="ahead")).dt.replace_time_zone("UTC")
    return table.select("doubled", time=pl.coalesce(stated, local).cast(TIME))

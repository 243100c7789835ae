"""Weather stamped by the hour, as intervals; and tables of the weather as it turned out."""

from datetime import timedelta

import polars as pl

from egf_batch.grid.tables import on_quarter_hours
from egf_batch.grid.weather import PERFECT, weather_column
from egf_batch.sources.base import FormatError, naming
from egf_batch.sources.files.file import LINE, File, Readable
from egf_batch.sources.files.numbers import numbers
from egf_batch.sources.files.rows import named, on_grid, stated_clock
from egf_batch.sources.files.times import read_stamps

_HOUR = timedelta(hours=1)
_HEADERS = {
    "wind_land": r"wind_speed_1[02]0m",
    "radiation": r"(shortwave|direct)_radiation",
    "temperature": "temperature_2m",
}


def as_intervals(stamped: pl.DataFrame) -> pl.DataFrame:
    """Radiation is the mean of the hour before its stamp. The rest hold at the stamp, so an hour is the mean of two."""
    ends = stamped.with_columns(pl.col("time") - _HOUR)
    both = stamped.join(ends, on="time", suffix="_end")
    means = (
        (pl.col(f"{name}_end") if name == "radiation" else (pl.col(name) + pl.col(f"{name}_end")) / 2).alias(name)
        for name in stamped.drop("time").columns
    )
    return on_quarter_hours(both.select("time", *means), _HOUR)


def read_perfect_weather(path: Readable) -> pl.DataFrame:
    """An hourly table under Open-Meteo's names, in m/s, W/m² and °C."""
    with naming(path):
        sheet = File(path).sheet(lambda header: "time" in header)
        names = {column: name for name, header in _HEADERS.items() if sheet and (column := sheet.find(header))}
        if not sheet or not names:
            raise FormatError(
                "a table of weather needs the column `time`, and any of wind_speed_100m, shortwave_radiation, "
                "direct_radiation and temperature_2m."
            )
        time = str(sheet.header.index("time"))
        stamps = read_stamps(sheet.rows[time], sheet.rows[LINE])
        values = named(sheet, numbers(sheet, list(names)), names)
        table = on_grid(sheet, stamps, stated_clock(sheet, time, stamps), values).table
    intervals = as_intervals(table.filter(pl.col("time").dt.minute() == 0)).with_columns(out=0.0)
    return intervals.rename({name: weather_column(PERFECT, name) for name in intervals.drop("time").columns})

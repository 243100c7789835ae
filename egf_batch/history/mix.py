"""The series without which a figure for the whole mix would be one for a part of it."""

import numpy as np
import polars as pl

from egf_batch.grid.quantities import GENERATION, SERIES, WIND_AND_SOLAR
from egf_batch.grid.zones import Zone

MIN_SHARE = 0.01  # of generation. A smaller type that falls silent leaves the mix.
SIZED_ON_DAYS = 14  # the last on which it was reported
_WAITED_FOR_DAYS = 366  # a main type of the zone is waited for without end


def essential_series(table: pl.DataFrame, zone: Zone) -> pl.DataFrame:
    """For each local `day` of a wide table, and each of `SERIES`: whether it has to be there, judged up to that day.

    A series is essential if it was large when it was last reported, unless it then stood still, as closed plants do.
    One that the table has not had yet is essential if it is among the zone's main types.
    """
    day = pl.col("time").dt.convert_time_zone(zone.timezone).dt.date().alias("day")
    held = [name for name in SERIES if name in table.columns]
    daily = table.select(day, *held).group_by("day").mean().sort("day")
    days = daily["day"].to_physical().to_numpy()
    level_mw, newest_mw, age_days = np.full((3, len(SERIES), len(days)), np.nan)
    for name in held:
        row, mw = SERIES.index(name), daily[name].to_numpy()
        known = np.flatnonzero(~np.isnan(mw))
        if len(known):
            sums, counts = (np.convolve(each, np.ones(SIZED_ON_DAYS))[: len(known)] for each in (mw[known], known >= 0))
            since = slice(known[0], None)
            newest = np.searchsorted(known, np.arange(len(days))[since], "right") - 1
            level_mw[row, since], newest_mw[row, since] = (sums / counts)[newest], mw[known[newest]]
            age_days[row, since] = days[since] - days[known[newest]]

    main, generation = (np.isin(SERIES, names)[:, None] for names in (zone.main_types, GENERATION))
    large = (level_mw >= MIN_SHARE * np.nansum(level_mw * generation, axis=0)) & (newest_mw > 0)
    essential = np.where(np.isnan(level_mw), main, large & (main | (age_days <= _WAITED_FOR_DAYS)))
    # No grid runs on wind and sun alone, so a table of only those is a part of one.
    plants = generation & ~np.isin(SERIES, WIND_AND_SOLAR)[:, None]
    if not (main & plants).any():
        essential |= plants & np.isnan(level_mw[plants[:, 0]]).all(axis=0)
    return pl.DataFrame({"day": daily["day"], **dict(zip(SERIES, essential, strict=True))})

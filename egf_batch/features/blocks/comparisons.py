"""Other simple forecasts of a series, as distances from the anchor, and how the fits have lately missed. All in MW."""

from functools import partial

import numpy as np

from egf_batch.features.blocks import Block, Kind
from egf_batch.features.drivers import Named
from egf_batch.features.fits import Fits, Regressions
from egf_batch.features.profiles import latest_profile, type_profiles
from egf_batch.grid.arrays import Floats, latest_known, mean_of_known
from egf_batch.history.view import TODAY

_KERNELS = ("thermal", "load", "hydro")
_SUMMARIES = (
    "last_hour",
    "latest_day_mean",
    "latest_day",
    "yesterday",
    "last_week",
    "last_4_weeks",
    "like_days",
    "last_8_days",
    "last_4_days_mean",
)
_RANGE_DAYS = (2, 8, 28)


def other_fits(fits: Fits) -> Named:
    """Each fit errs in its own way, so their disagreement says where the anchor is wrong."""
    levels_mw = {
        **{f"kernel_{group}": fits.processes[group] for group in _KERNELS},
        "kernel_mean": np.mean(list(fits.processes.values()), axis=0),
        **{f"regression_{name}": mw[:, :, fits.batch.ahead] for name, mw in fits.regressions._asdict().items()},
        "reference": fits.reference[:, :, fits.batch.ahead],
    }
    return _from_anchor(fits, levels_mw)


def recent_levels(fits: Fits) -> Named:
    """Persistence in nine forms: plants keep running, and people keep their habits."""
    return _from_anchor(fits, _summarised(fits, "measured", fits.measured))


def recent_range(fits: Fits) -> Named:
    """Floors and ceilings: what must run, and what is available."""
    return _from_anchor(fits, fits.batch.by_the_sun(ranges, fits.measured) | {"mean_28_days": fits.level_mw})


def recent_misses(fits: Fits) -> Named:
    """An outage or a new contract makes the slow regression miss in the same way for days."""
    return _summarised(fits, "miss", fits.misses)


def recent_errors(fits: Fits) -> Named:
    """The operators' errors last too."""
    return _summarised(fits, "error", fits.measured - fits.reference[:, :, : TODAY + 1])


def newest_quick_miss(fits: Fits) -> Named:
    """What even the quick regression has not learned yet."""
    return {"quick_miss_last_hour": last_hour(fits.measured - fits.regressions.quick[:, :, : TODAY + 1])}


def last_hour(past: Floats) -> Floats:
    """[origin, series, day, hour] to [origin, series, 1, 1]"""
    return latest_known(past.reshape(*past.shape[:2], -1), axis=2)[..., None, None]


def summaries(fits: Fits, past: Floats) -> Named:
    """Of the past [origin, series, day, hour], each for the hours ahead."""
    batch, latest = fits.batch, latest_profile(past)
    day_types = batch.stack(lambda inputs: inputs.day_types)
    by_type = type_profiles(past, batch.stack(lambda inputs: inputs.view.exists[:, ::4]), day_types, count=3)
    weeks = np.stack([past[:, :, batch.ahead.start - 7 * back : batch.ahead.stop - 7 * back] for back in (1, 2, 3, 4)])
    return {
        "last_hour": last_hour(past),
        "latest_day_mean": latest.mean(axis=2)[..., None, None],
        "latest_day": latest[:, :, None],
        "yesterday": past[:, :, None, -2],
        "last_week": weeks[0],
        "last_4_weeks": mean_of_known(weeks, axis=0),
        "like_days": np.take_along_axis(by_type, day_types[:, None, batch.ahead, None], axis=2),
        "last_8_days": mean_of_known(past[:, :, -8:], axis=2, keepdims=True),
        "last_4_days_mean": mean_of_known(past[:, :, -4:], axis=(2, 3), keepdims=True),
    }


def ranges(past: Floats) -> Named:
    found = {"ceiling_by_hour_15_days": np.fmax.reduce(past[:, :, -15:], axis=2, keepdims=True)}
    for days in _RANGE_DAYS:
        found[f"floor_{days}_days"] = np.fmin.reduce(past[:, :, -days:], axis=(2, 3), keepdims=True)
        found[f"ceiling_{days}_days"] = np.fmax.reduce(past[:, :, -days:], axis=(2, 3), keepdims=True)
    return found


def _summarised(fits: Fits, what: str, past: Floats) -> Named:
    return {f"{what}_{name}": mw for name, mw in fits.batch.by_the_sun(partial(summaries, fits), past).items()}


def _from_anchor(fits: Fits, levels_mw: Named) -> Named:
    return {name: mw - fits.anchor_mw for name, mw in levels_mw.items()}


_FITS = (*(f"kernel_{group}" for group in (*_KERNELS, "mean")), *(f"regression_{name}" for name in Regressions._fields))
_RANGES = tuple(f"{end}_{days}_days" for days in _RANGE_DAYS for end in ("floor", "ceiling"))
BLOCKS = (
    Block(Kind.COMPARISON, other_fits, (*_FITS, "reference")),
    Block(Kind.COMPARISON, recent_levels, tuple(f"measured_{name}" for name in _SUMMARIES)),
    Block(Kind.COMPARISON, recent_range, ("ceiling_by_hour_15_days", *_RANGES, "mean_28_days")),
    Block(Kind.COMPARISON, recent_misses, tuple(f"miss_{name}" for name in _SUMMARIES)),
    Block(Kind.COMPARISON, recent_errors, tuple(f"error_{name}" for name in _SUMMARIES)),
    Block(Kind.COMPARISON, newest_quick_miss, ("quick_miss_last_hour",)),
)

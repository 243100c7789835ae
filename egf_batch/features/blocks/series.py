"""What kind of series a sample is, how old its news is, and what the other series do. All without a unit."""

import numpy as np

from egf_batch.features.blocks import Block, Kind, bounded, in_units
from egf_batch.features.blocks.comparisons import last_hour, other_fits, recent_levels, recent_misses
from egf_batch.features.drivers import Named
from egf_batch.features.fits import Fits

_MEMORY_HOURS = 12
_LARGE = ("load", "lignite", "hard_coal", "gas", "hydro", "solar", "wind_onshore")
_TELLING = ("regression_slow", "measured_last_hour", "miss_latest_day_mean")


def sizes(fits: Fits) -> Named:
    """Logs of ratios, shifted to lie around zero. They let one network treat a small, steady series as such."""
    return {
        "anchor_over_spread": np.log1p(fits.anchor_mw / fits.spread_mw),
        "unit_over_spread": np.log(fits.unit_mw / fits.spread_mw) + 1,
        "spread_over_generation": np.log(fits.spread_mw / fits.generation_mw[:, None]) / 2 + 1.5,
    }


def ages(fits: Fits) -> Named:
    """The newest measurement counts for less the longer ago it was."""
    backwards = fits.measured.reshape(*fits.measured.shape[:2], -1)[..., ::-1]
    age_hours = np.argmin(np.isnan(backwards), axis=2).astype(np.float32)[..., None, None]
    since_hours = age_hours + np.arange(fits.batch.leads * 24, dtype=np.float32).reshape(-1, 24)
    freshness = np.exp(-since_hours / _MEMORY_HOURS)
    return {
        "freshness": freshness,
        "log_age_days": np.log1p(since_hours / 24),
        "fading_miss": last_hour(fits.misses) / fits.unit_mw * freshness,
    }


def other_series(fits: Fits) -> Named:
    """How the large series move and have lately missed: one plant's outage is another's output."""
    comparisons = fits.built(other_fits) | fits.built(recent_levels) | fits.built(recent_misses)
    telling = {name: bounded(in_units(comparisons[name], fits)) for name in _TELLING}
    rows = {series: fits.batch.targets.index(series) for series in _LARGE}
    return {f"{name}_of_{series}": telling[name][:, row] * 0.5 for name in _TELLING for series, row in rows.items()}


BLOCKS = (
    Block(Kind.OWN, sizes, ("anchor_over_spread", "unit_over_spread", "spread_over_generation")),
    Block(Kind.OWN, ages, ("freshness", "log_age_days", "fading_miss")),
    Block(Kind.SHARED, other_series, tuple(f"{name}_of_{series}" for name in _TELLING for series in _LARGE)),
)

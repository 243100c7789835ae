"""Where the wind is heading. All without a unit."""

from egf_batch.features.blocks import Block, Kind
from egf_batch.features.drivers import Named
from egf_batch.features.fits import Fits
from egf_batch.features.wind_trend import TRENDS


def wind_trends(fits: Fits) -> Named:
    """Fifteen times their share of generation. They are the morning's best clue to tomorrow's wind."""
    return {name: 15 * mw / fits.generation_mw for name, mw in fits.wind_trends.items()}


BLOCKS = (Block(Kind.SHARED, wind_trends, tuple(TRENDS)),)

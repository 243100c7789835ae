"""Where the drivers and the anchors do not add up. All without a unit."""

import numpy as np

from egf_batch.features.blocks import Block, Kind
from egf_batch.features.drivers import Named, recency
from egf_batch.features.fits import Fits
from egf_batch.features.profiles import latest_profile
from egf_batch.grid.arrays import Floats, mean_of_known, moving_mean, ridge
from egf_batch.grid.quantities import GENERATION
from egf_batch.history.view import TODAY


def implied_trade(fits: Fits) -> Named:
    """What the anchors leave to the neighbours, less what these have lately taken, in tenths of generation."""
    targets = fits.batch.targets
    generating = (fits.batch.stack(lambda inputs: inputs.reported) & np.isin(targets, GENERATION))[..., None, None]

    def gap_mw(mix_mw: Floats) -> Floats:
        return np.asarray(mix_mw[:, targets.index("load")] - np.where(generating, mix_mw, 0).sum(axis=1))

    past_mw, implied_mw = gap_mw(fits.measured), gap_mw(fits.anchor_mw)
    return {
        "trade_over_latest_day": 10 * (implied_mw - latest_profile(past_mw)[:, None]) / fits.generation_mw,
        "trade_over_15_days": 10 * (implied_mw - mean_of_known(past_mw[:, -15:], 1, True)) / fits.generation_mw,
    }


def load_correction(fits: Fits) -> Named:
    """A step at midnight shows that the operators have corrected their forecast, so its recent error may be gone."""
    load_mw = fits.batch.stack(lambda inputs: inputs.drivers["tso_load"][TODAY - 7 : TODAY + 2])
    steps_mw = load_mw[:, 1:, 0] - 2 * load_mw[:, :-1, -1] + load_mw[:, :-1, -2]
    unusual_mw = (steps_mw[:, -1] - np.median(steps_mw[:, :-1], axis=1))[:, None, None]
    published = fits.published["tso_load"][:, fits.batch.ahead, None]
    return {"load_forecast_corrected": np.arcsinh(100 * unusual_mw / fits.generation_mw) * published}


def price_surprise(fits: Fits) -> Named:
    """What the price says that the operators' forecasts do not, and how long it stays negative."""
    ahead, level, days = fits.batch.ahead, fits.design["price_level"], fits.hourly.shape[2]
    known = level.copy()
    known[:, 24 * ahead.start :] = np.nan
    pairs = zip(fits.design.of("grid", "calendar"), known, strict=True)
    expected = np.concatenate([ridge(terms, target[None], recency(days, 7), penalty=10) for terms, target in pairs])
    surprise = (level - expected).reshape(-1, days, 24)[:, ahead]
    negative = (fits.drivers["price"].reshape(level.shape) < 0).astype(np.float32)
    return {
        "price_surprise": 2 * surprise,
        "price_surprise_day_mean": 2 * moving_mean(surprise, 24, 24),
        "negative_price_spell": 2 * (negative * moving_mean(negative, 4, 4)).reshape(-1, days, 24)[:, ahead],
    }


BLOCKS = (
    Block(Kind.SHARED, implied_trade, ("trade_over_latest_day", "trade_over_15_days")),
    Block(Kind.SHARED, load_correction, ("load_forecast_corrected",)),
    Block(Kind.SHARED, price_surprise, ("price_surprise", "price_surprise_day_mean", "negative_price_spell")),
)

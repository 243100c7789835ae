import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.forecasting.blend import blend_weights
from egf_batch.forecasting.calibration import calibrate
from egf_batch.grid.tables import LEVELS, MEDIAN

SERIES = 60
ZERO, USUAL = np.zeros((SERIES, 1, 96)), np.ones(SERIES)


def noise(random, days, slots=32):
    """Errors that last for some hours, as real ones do."""
    return np.repeat(random.normal(size=(days, SERIES, 1, 4)), slots // 4, axis=-1)


def shares_below(quantiles, outcomes):
    return (outcomes[..., None] <= quantiles).mean(axis=(0, 1, 2, 3))


@pytest.mark.parametrize("claimed", [None, 0.3, 12.0])
def test_every_level_holds_whatever_width_the_model_claims(claimed):
    random = np.random.default_rng(0)
    widths = claimed and np.full((2, SERIES, 1, 96), claimed)
    past_widths = claimed and np.full((42, 2, SERIES, 1, 32), claimed)
    quantiles = calibrate(ZERO, widths, 5 * noise(random, 42), past_widths, USUAL)
    np.testing.assert_allclose(shares_below(quantiles, 5 * noise(random, 200, 96)), LEVELS, atol=0.025)


def test_intervals_follow_the_time_of_day():
    errors = noise(np.random.default_rng(0), 42) * np.repeat([1, 10], 16)
    width = np.ptp(calibrate(ZERO, None, errors, None, USUAL), axis=-1).mean(axis=(0, 1))
    assert width[72] > 5 * width[24]


def test_without_any_errors_the_models_own_widths_stand():
    unknown = np.full((42, SERIES, 1, 32), np.nan)
    quantiles = calibrate(ZERO, np.full((2, SERIES, 1, 96), 7.0), unknown, np.stack([unknown] * 2, axis=1), USUAL)
    assert 7 <= quantiles[0, 0, 0, LEVELS.index(0.9)] <= 9


@given(st.integers(0, 1000), st.floats(0, 1), st.floats(-50, 50))
def test_quantiles_are_finite_and_never_cross(seed, missing, bias):
    random = np.random.default_rng(seed)
    errors = bias + noise(random, 42)
    errors[random.random(errors.shape) < missing] = np.nan
    quantiles = calibrate(ZERO, None, errors, None, USUAL)
    assert (np.diff(quantiles, axis=-1) >= 0).all()
    assert (quantiles[..., MEDIAN] == 0).all()


def test_the_blend_turns_to_the_member_that_has_lately_been_right():
    errors = noise(np.random.default_rng(0), 42)
    assert blend_weights({"lstm": errors, "pslp": errors})[0].min() > 0.9
    assert blend_weights({"lstm": 4 * errors, "pslp": errors})[1].min() > 0.9
    np.testing.assert_allclose(blend_weights({"lstm": errors * np.nan, "pslp": errors}).sum(axis=0), 1, rtol=1e-6)

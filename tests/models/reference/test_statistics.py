"""The quick forms that serving uses, against the textbook's and against statsmodels."""

import numpy as np
import pytest
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.seasonal import STL

from egf_batch.features.window import HISTORY_HOURS, quantiles_of
from egf_batch.grid.tables import LEVELS
from egf_batch.models.reference.bagged_ets.predict import MEMBERS, Ets, bootstrapped
from egf_batch.models.reference.bagged_ets.train import remainder_matrix
from egf_batch.models.reference.nnar.train import best_order
from egf_batch.models.reference.statespace import box_cox, from_box_cox
from egf_batch.models.reference.tbats.predict import Tbats
from egf_batch.models.reference.tbats.train import fit_series

HOURS = np.arange(HISTORY_HOURS)
RANDOM_WALK = np.random.default_rng(0).normal(size=HISTORY_HOURS).cumsum() + 5 * np.sin(2 * np.pi * HOURS / 24)


def autoregression(coefficients, count):
    values = np.random.default_rng(2).normal(size=count)
    for hour in range(len(coefficients), count):
        values[hour] += values[hour - len(coefficients) : hour] @ coefficients[::-1]
    return values


def test_ets_is_the_model_that_statsmodels_fits():
    space, state = Ets(alpha=0.4, gamma=0.2, beta=0.01, damping=0.8).state_space(), np.zeros(26)
    for value in RANDOM_WALK:
        state = space.discount @ state + space.gain * value
    start = {"initialization_method": "known", "initial_level": 0, "initial_trend": 0, "initial_seasonal": [0] * 24}
    model = ExponentialSmoothing(
        RANDOM_WALK, trend="add", damped_trend=True, seasonal="add", seasonal_periods=24, **start
    )
    reference = model.fit(
        smoothing_level=0.4, smoothing_trend=0.025, smoothing_seasonal=0.2, damping_trend=0.8, optimized=False
    )
    np.testing.assert_allclose(space.forecast(state, 23), reference.forecast(23), atol=1e-6)


def test_gains_within_the_usual_limits_may_still_never_forget():
    assert Ets(alpha=0.4, gamma=0.2, beta=0.01, damping=0.8).state_space().forecastable
    assert not Ets(alpha=0.4, gamma=0.5, beta=0.3, damping=0.95).state_space().forecastable


def test_tbats_finds_the_errors_that_its_equations_were_driven_by():
    fit = Tbats(1, [1, 1], alpha=0.1, gammas=[0.004, -0.002, 0.001, 0.001], trend=[0.01, 0.9], ar=[0.6, -0.2], ma=[0.3])
    errors = np.concatenate([np.random.default_rng(1).normal(size=HISTORY_HOURS), np.zeros(30)])
    level, slope, seasons, arma, values = 10.0, 0.0, np.array([3 + 1j, 2 - 1j]), [0.0, 0.0], []
    turns, gammas = np.exp(-2j * np.pi / np.array([24, 168])), np.array([0.004 - 0.002j, 0.001 + 0.001j])
    for error, before in zip(errors, np.roll(errors, 1), strict=True):
        arma.append(0.6 * arma[-1] - 0.2 * arma[-2] + 0.3 * before + error)
        values.append(level + 0.9 * slope + seasons.real.sum() + arma[-1])
        level, slope = level + 0.9 * slope + 0.1 * arma[-1], 0.9 * slope + 0.01 * arma[-1]
        seasons = seasons * turns + gammas * arma[-1]
    space, past = fit.state_space(), np.array(values[:HISTORY_HOURS])
    assert np.abs(space.errors(past) - errors[:HISTORY_HOURS])[24:].mean() < 0.1
    np.testing.assert_allclose(space.forecast(space.last_state(past), 30), values[HISTORY_HOURS:], atol=0.3)


def test_fitting_tbats_recovers_the_memory_and_keeps_only_the_seasons_that_are_there():
    fit = fit_series((100 + 20 * np.sin(2 * np.pi * HOURS / 24) + autoregression([0.7], HISTORY_HOURS))[None])
    assert fit.harmonics == [2, 0]
    assert sum(fit.ar) == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize("power", [0, 0.3, 1])
def test_box_cox_and_back_is_the_same_even_at_zero(power):
    solar_mw = np.maximum(30_000 * np.sin(2 * np.pi * HOURS / 24), 0)
    np.testing.assert_allclose(from_box_cox(box_cox(solar_mw, power), power, solar_mw), solar_mw, atol=1e-6)


def test_the_stored_matrix_is_stl():
    remainder = STL(RANDOM_WALK, 24, seasonal=13).fit(inner_iter=2).resid
    np.testing.assert_allclose(RANDOM_WALK @ remainder_matrix(), remainder, atol=1e-4)


def test_the_bootstrap_moves_the_remainder_in_blocks_and_leaves_the_rest():
    copies = bootstrapped(1e6 + HOURS, HOURS, np.random.default_rng(0)) - 1e6
    assert copies.shape == (MEMBERS, HISTORY_HOURS)
    assert (copies[0] == HOURS).all()
    assert np.isin(copies, HOURS).all()
    assert (np.diff(copies[1:]) != 1).sum(axis=1) == pytest.approx(HISTORY_HOURS / 48, abs=1.5)


def test_nnar_looks_as_far_back_as_the_process_does():
    short, long = (best_order(autoregression([0.5, *[0] * gap, -0.3], 24 * 300)) for gap in (1, 18))
    assert 3 <= short < 20 <= long


def test_quantiles_of_few_paths_are_unbiased_in_level():
    paths = np.random.default_rng(0).random((4_000, 20))
    np.testing.assert_allclose(quantiles_of(paths).mean(axis=0), LEVELS, atol=0.01)

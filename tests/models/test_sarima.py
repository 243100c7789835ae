import warnings

import numpy as np
import pmdarima
import pytest

from egf_batch.models.sarima.predict import REGRESSORS, extend, prediction_weights
from egf_batch.models.sarima.train import fit_series

HOURS, AHEAD = 14 * 24, 55


@pytest.fixture(scope="module")
def process():
    random = np.random.default_rng(1)
    design = random.normal(size=(HOURS + AHEAD, len(REGRESSORS))).cumsum(axis=0)
    noise = np.zeros(HOURS)
    for hour in range(1, HOURS):
        noise[hour] = 0.7 * noise[hour - 1] + random.normal()
    daily = 20 * np.sin(np.arange(HOURS) * 2 * np.pi / 24)
    return 100 + daily + 3 * design[:HOURS, REGRESSORS.index("price")] + noise, design


@pytest.mark.parametrize("orders", [(1, 1, 0, 1), (2, 0, 1, 1)])
def test_stored_coefficients_give_pmdarimas_own_prediction(process, orders):
    values, design = process
    fit = fit_series(values, design[:HOURS], ["price", "tso_load"], (orders,))
    exogenous = design[:, [REGRESSORS.index(name) for name in fit.regressors]]
    p, q, seasonal_p, seasonal_q = orders
    parameters = [*fit.regressors.values(), *fit.ar, *fit.ma, *fit.seasonal_ar, *fit.seasonal_ma, 1.0]
    model = pmdarima.ARIMA(
        (p, 0, q), (seasonal_p, 1, seasonal_q, 24), parameters, "bfgs", maxiter=0, with_intercept=False
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = model.fit(values, exogenous[:HOURS], cov_type="none").predict(AHEAD, exogenous[HOURS:])
    slopes = np.array([[fit.regressors.get(name, 0.0) for name in REGRESSORS]])
    (future,) = extend(slopes, values[None], design, prediction_weights(fit, HOURS - 24, AHEAD)[None])
    np.testing.assert_allclose(future, expected, atol=0.01)


def test_the_search_finds_the_memory_and_the_slope(process):
    values, design = process
    fit = fit_series(values, design[:HOURS], ["price"], ((0, 0, 0, 1), (1, 0, 0, 1)))
    assert fit.ar == pytest.approx([0.7], abs=0.1)
    assert fit.regressors["price"] == pytest.approx(3, abs=0.2)


def test_a_series_that_repeats_itself_needs_no_fit(process):
    assert fit_series(np.zeros(HOURS), process[1][:HOURS], ["price"], ((1, 1, 0, 1),)) is None

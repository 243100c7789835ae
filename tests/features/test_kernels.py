import numpy as np
import torch

from egf_batch.features.kernels import KNOWN, apart_hours, by_time, posterior
from egf_batch.grid.quantities import SERIES

GAS, LOAD = SERIES.index("gas"), SERIES.index("load")
KERNEL = {
    "linear": [1.0],
    "smooth": [0.3],
    "sizes": [1.0, 0.01, 0.01, 0.01, 1.5, 0.01, 0.1],
    "memory_hours": [4.0, 200.0, 50.0, 2000.0, 50.0],
    "margins": [0.02, 0.02],
}
SEEN = np.random.default_rng(0).normal(size=KNOWN)
AHEAD = np.linspace(-6, 6, 24)


def expected_mw(xp, values_mw):
    def array(values):
        return xp.asarray(np.asarray(values, np.float32))

    kernel = {name: array(part) for name, part in KERNEL.items()}
    times = by_time(xp, kernel, array(apart_hours(range(8, 32))))
    terms, values = array([*SEEN, *AHEAD])[:, None], array(np.tile(values_mw[:, None], len(SERIES)))
    return np.asarray(posterior(xp, kernel, times, terms, array(np.zeros(KNOWN)), values))


def fleet_mw(price):
    return 2000 + 10_000 / (1 + np.exp(-2 * price))


def test_a_fleet_stays_between_what_must_run_and_what_can_at_prices_never_seen():
    assert np.abs(expected_mw(np, fleet_mw(SEEN))[:, GAS] - fleet_mw(AHEAD)).max() < 400


def test_the_operators_error_has_no_such_bounds():
    np.testing.assert_allclose(expected_mw(np, 1000 * SEEN)[:, LOAD], 1000 * AHEAD, atol=400)


def test_a_series_that_stands_still_stays_there():
    np.testing.assert_allclose(expected_mw(np, np.full(KNOWN, 700.0)), 700, atol=0.01)


def test_training_and_serving_fit_alike():
    np.testing.assert_allclose(expected_mw(torch, fleet_mw(SEEN)), expected_mw(np, fleet_mw(SEEN)), rtol=0.01)

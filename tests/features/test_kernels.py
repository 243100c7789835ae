import numpy as np
import torch

from egf_batch.features.kernels import KNOWN, Kernel, apart_hours, by_time, fleets, posterior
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

    kernel = Kernel.of({name: array(part) for name, part in KERNEL.items()})
    times = by_time(xp, kernel, array(apart_hours(range(8, 32))))
    terms, values = array([*SEEN, *AHEAD])[:, None], array(np.tile(values_mw[:, None], len(SERIES)))
    return np.asarray(posterior(xp, kernel, times, terms, array(np.zeros(KNOWN)), values, fleets(SERIES)))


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


def test_the_parts_of_time_on_paper():
    kernel = Kernel.of(KERNEL | {"sizes": [2.0, 0.2, 0.3, 0.1, 1.5, 0.05, 0.5]})
    times = by_time(np, kernel, np.array([0.0, 12.0]))
    # 12 hours: exp(-12/2000) = 0.99402, and 1 + 0.2 exp(-3) + 0.3 exp(-0.06) + 0.1 exp(-0.24 - 3) = 1.29640.
    np.testing.assert_allclose(times.on_product, [1, 0.99402], atol=1e-5)
    np.testing.assert_allclose(times.on_likeness, [2.5, 2 * 0.99402 + 0.5 * 0.78663], atol=1e-4)
    np.testing.assert_allclose(times.alone, [1.6, 1.29640 * 0.99402], atol=1e-4)

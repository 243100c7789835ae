import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.api import OLS

from egf_batch.evaluation.significance import diebold_mariano


def test_it_is_the_newey_west_t_test_of_the_mean_difference():
    losses, others = np.random.default_rng(0).gamma(4, size=(2, 64)) + np.array([[0], [0.6]])
    reference = OLS(losses - others, np.ones(64)).fit(cov_type="HAC", cov_kwds={"maxlags": 4, "use_correction": True})
    result = diebold_mariano(losses, others)
    assert result.statistic == pytest.approx(reference.tvalues[0])
    assert result.p_value == pytest.approx(2 * stats.t.sf(abs(result.statistic), 63), rel=1e-4)


def test_equally_good_forecasts_in_lasting_weather_are_seldom_told_apart():
    noise = np.random.default_rng(1).normal(size=(400, 367))
    spells = noise[:, 2:] + noise[:, 1:-1] + noise[:, :-2]
    false_alarms = np.mean([diebold_mariano(spell, np.zeros(365)).p_value < 0.05 for spell in spells])
    assert false_alarms < 0.1 < np.mean(stats.ttest_1samp(spells, 0, axis=1).pvalue < 0.05)


def test_missing_days_are_left_out_and_too_few_give_no_answer():
    result = diebold_mariano([1.0] * 9 + [np.nan] * 5, np.arange(14))
    assert result.days == 9
    assert math.isnan(result.p_value)


def test_identical_forecasts_do_not_differ_and_one_that_is_always_better_does():
    assert diebold_mariano(np.ones(20), np.ones(20)) == (0, 1, 20)
    assert diebold_mariano(np.ones(20), np.full(20, 2)) == (-math.inf, 0, 20)

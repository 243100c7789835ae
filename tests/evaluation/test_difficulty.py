import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans

from egf_batch.evaluation.difficulty import events, hourly_series, noise_to_aggregate, share_tested, state_borders
from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import find_zone
from egf_batch.history.archive import write_history
from egf_batch.store import open_store
from tests.support.cli import egf

ZONE, FIRST = find_zone("SIMULATED"), date(2024, 6, 1)


def ten_days():
    """Load is flat. Gas runs from 08:00 to 16:00 on the last five days, and lignite has two holes."""
    times = pl.datetime_range(
        day_start(FIRST, ZONE), day_start(FIRST + DAY * 10, ZONE), "15m", closed="left", eager=True
    )
    day, slot = np.divmod(np.arange(len(times)), 96)
    lignite = np.full(len(times), 80.0)
    lignite[[*range(8, 20), 100]] = np.nan
    gas = 20.0 * ((day >= 5) & (slot >= 32) & (slot < 64))
    return pl.DataFrame({"time": times, "load": 100.0, "lignite": lignite, "gas": gas}, nan_to_null=True)


def test_noise_is_the_load_that_generation_misses_or_exceeds_and_a_hole_is_not_zero():
    table = pl.DataFrame({"load": [100.0, 100, 100], "gas": [50.0, 70, None], "solar": [40.0, 60, 10]})
    assert noise_to_aggregate(table) == pytest.approx((10 + 30) / 200)
    assert noise_to_aggregate(table.drop("load")) is None


def test_states_are_those_of_k_means():
    values = np.random.default_rng(0).gamma(3, size=2_000)
    centres = np.sort(KMeans(3, n_init=3, random_state=0, tol=0).fit(values[:, None]).cluster_centers_.ravel())
    assert state_borders(values) == pytest.approx((centres[1:] + centres[:-1]) / 2, rel=0.03)


def test_a_change_of_state_is_an_event_but_a_spike_and_a_hole_are_not():
    hourly = pl.Series([0.0] * 5 + [9] + [0] * 5 + [5] * 6 + [9] * 6 + [None] * 2 + [0] * 6)
    assert np.flatnonzero(events(hourly)).tolist() == [11, 17]


def test_a_lively_test_period_has_more_of_the_events_than_of_the_time():
    share = share_tested(hourly_series(ten_days()), ZONE, {FIRST + DAY * 8, FIRST + DAY * 9})
    assert (share.test_set_ratio, share.event_ratio) == pytest.approx((0.2, 0.4))
    assert share_tested(hourly_series(ten_days().drop("gas")), ZONE, {FIRST}).event_ratio is None


def test_profile_states_noise_events_gaps_and_coverage(tmp_path):
    write_history(open_store(str(tmp_path)), ZONE, Readings(ten_days(), "simulated"))
    where = ["--store", tmp_path, "--zone", ZONE.name]
    profile = json.loads(egf("profile", "--json", *where).stdout)
    series = {row["series"]: row for row in profile["series"]}
    assert (profile["first"], profile["last"], profile["simulated"]) == ("2024-06-01", "2024-06-10", True)
    assert profile["noise_to_aggregate_ratio"] == pytest.approx(0.2 * (947 - 160) / 947)
    assert (series["gas"]["events_per_day"], series["load"]["events_per_day"]) == (1, 0)
    assert (series["lignite"]["gaps"], series["lignite"]["longest_gap_hours"]) == (2, 3)
    assert series["lignite"]["coverage_%"] == pytest.approx(100 * 947 / 960)
    assert "a simulated grid: 2024-06-06 to 2024-06-10, 5 days" in egf("profile", "--from", "2024-06-06", *where).stdout


def test_profile_of_an_empty_store_says_how_to_fill_it(tmp_path):
    assert "egf-batch fetch" in egf("profile", "--store", tmp_path, exit_code=2).stderr

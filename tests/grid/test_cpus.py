import os
import threading

import pytest

from egf_batch.cpus import in_threads, usable_cpus


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_the_containers_limit_counts_and_not_the_nodes_cores(tmp_path, monkeypatch, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == cpus


def test_results_keep_their_order_though_work_overlaps():
    second_done = threading.Event()

    def work(item):
        assert item or second_done.wait(10)
        second_done.set()
        return item

    assert list(in_threads(work, range(50), 2)) == list(range(50))


def test_a_failure_stops_the_work_that_has_not_begun():
    items = iter(range(1000))
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda item: 1 / item, items, 2))
    assert next(items) < 20

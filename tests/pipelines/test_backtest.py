"""A long backtest that the command shares among processes."""

import os
from concurrent.futures import Future
from functools import partial

import polars as pl
import pytest

import egf_batch
from egf_batch.pipelines import backtest
from egf_batch.runner.processes import in_process
from tests.support.cli import egf

FIRST, LAST = "2024-06-16", "2024-06-22"


@pytest.fixture
def started(serving, monkeypatch):
    """The answers of the processes that a backtest of a few days then starts."""
    monkeypatch.setattr("egf_batch.runner.processes.usable_cpus", lambda: 2)
    monkeypatch.setattr(backtest, "_MIN_DAYS_PER_PROCESS", 3)
    answers = []
    monkeypatch.setattr(backtest, "in_process", lambda work: answers.append(in_process(work)) or answers[-1])
    return answers


def by_command(tmp_path):
    egf("backtest", "--from", FIRST, "--to", LAST, "--output", tmp_path / "rows.parquet")
    return pl.read_parquet(tmp_path / "rows.parquet")


def test_the_command_gives_the_same_rows_from_two_processes_as_python_does_from_one(started, tmp_path):
    alone = egf_batch.backtest(FIRST, LAST).forecasts.collect()
    assert started == []
    assert by_command(tmp_path).equals(alone)
    assert [len(answer.result().days) for answer in started] == [4]


def test_the_days_of_a_process_that_dies_are_not_lost(started, tmp_path, monkeypatch):
    assert in_process(partial(os._exit, 9)).result() is None
    dead = Future()
    dead.set_result(None)
    monkeypatch.setattr(backtest, "in_process", lambda work: dead)
    assert by_command(tmp_path)["issued_at"].n_unique() == 7

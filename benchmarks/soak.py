"""A year of evenings in a row, from an empty bucket on a real MinIO, with two data faults a week and some retraining.

    python -m benchmarks.soak de.parquet

A loopback SMARD publishes the file's values as a simulated clock reaches them. What each evening leaves in its slot is
scored against the file. Exits 1 if a day is missed, a forecast is absurd, a wrong one is `ok`, many clean days are
degraded, or a run's time or its number of S3 requests grows with the store's age.
"""

import itertools
import logging
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from datetime import date, timedelta
from datetime import time as clock
from pathlib import Path
from typing import NamedTuple

import click
import polars as pl

from benchmarks.faults import FAULTS as LONG_FAULTS
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local, day_start, days_from
from egf_batch.grid.editions import EVENING
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import find_zone
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.status import status
from egf_batch.pipelines.train import train
from egf_batch.publishing.published import published_run
from egf_batch.publishing.runs import Run, read_seat
from egf_batch.sources import http
from egf_batch.store import open_store
from testbed.servers import MINIO_KEYS, minio_server
from testbed.services import Reply, Smard
from testbed.watched import Watched

ZONE = find_zone("DE-LU")
SHORT_FAULTS = ("wind 10 minutes late", "wind 90 minutes late", "source down", "spike", "stuck", "gap", "zeros")
# The job asks again only for the last three weeks, so a longer fault would stay in its history.
FAULTS = (*SHORT_FAULTS, *(name for name, fault in LONG_FAULTS.items() if fault.hours[0] >= -24 * 20))
# Of load and generation. A clean evening has about 5, and one without any driver about 12.
MAX_ERROR_PERCENT = {"ok": 16, "degraded": 40}
MAX_OVER_RECORD = 1.3
MAX_DEGRADED_SHARE = 0.03  # of the days without a fault
RETRAIN_EVERY_DAYS = 91
MAX_GROWTH = 1.3  # of the median from the first whole month to the last


def break_source(server: Smard, fault: str | None, issue_day: date) -> None:
    evening = at_local(issue_day, EVENING, ZONE)
    noon = pl.col("time").is_between(evening - timedelta(hours=9), evening - timedelta(hours=3))
    changes = {
        "spike": pl.when(pl.col("time") == evening - timedelta(hours=3)).then(400_000).otherwise("load").alias("load"),
        "stuck": pl.when(noon).then(12_345.0).otherwise("wind_onshore").alias("wind_onshore"),
        "gap": pl.when(~noon).then("gas").alias("gas"),
        "zeros": pl.when(noon).then(0.0).otherwise("lignite").alias("lignite"),
    }
    if fault in changes:
        server.table = server.table.with_columns(changes[fault])
    elif fault in LONG_FAULTS:
        server.table = LONG_FAULTS[fault].into(server.table, issue_day + DAY, ZONE)
    elif fault == "source down":
        server.fault = lambda request: Reply(503, b"down")
    elif fault:
        out = evening + timedelta(minutes=int(fault.split()[1]))
        server.fault = lambda request: Reply(503, b"late") if "/123/" in request.path and server.now < out else None


def evening(server: Smard, store: Watched, issue_day: date, ahead: int) -> tuple[dict, float, int]:
    """The scheduled run and one catch-up: the manifest that stays, and the first run's CPU seconds and requests."""

    def sleep(seconds: float) -> None:
        server.now += timedelta(seconds=seconds)

    costs = []
    for start in (EVENING, clock(20, 30)):
        server.now = at_local(issue_day, start, ZONE)
        started, requests = time.process_time(), len(store.reads) + len(store.writes)
        settings = server.settings(store)
        outcome = forecast(settings, None, Request(ahead), scheduled=True, wait=timedelta(minutes=30), sleep=sleep)
        costs.append((time.process_time() - started, len(store.reads) + len(store.writes) - requests))
    return outcome.run.manifest, *costs[0]


class Score(NamedTuple):
    status: str
    error_percent: float  # of tomorrow's load and generation
    over_record: float  # the highest q95 of the week over its series' record
    co2_g_per_kwh: float | None  # tomorrow's mean

    @property
    def sound(self) -> bool:
        co2 = self.co2_g_per_kwh
        possible = self.over_record <= MAX_OVER_RECORD and (self.status != "ok" if co2 is None else 50 < co2 < 800)
        return possible and self.error_percent <= MAX_ERROR_PERCENT[self.status]


def score(run: Run, truth: pl.DataFrame) -> Score:
    rows = run.forecast.filter(model="ensemble")
    actual = truth.select("time", *(name for name in SERIES if name in truth.columns)).unpivot(
        index="time", variable_name="series", value_name="actual"
    )
    both = rows.filter(lead_days=1).join(actual, on=["time", "series"]).drop_nulls("actual")
    records = actual.group_by("series").agg(record=pl.max("actual")).filter(pl.col("record") > 1000)
    return Score(
        run.manifest["status"],
        100 * (both["value"] - both["actual"]).abs().sum() / both["actual"].sum(),
        rows.join(records, on="series").select((pl.col("q95") / pl.col("record")).max()).item(),
        rows.filter(series="co2_intensity", lead_days=1)["value"].mean(),
    )


def print_scores(scores: dict[str, dict[date, Score]]) -> bool:
    """By fault. True if all that was published is sound."""
    print(f"\n{'fault':38}days  degraded  error %  worst  q95 / record")
    for fault, by_day in scores.items():
        status, errors, over_record, _ = zip(*by_day.values(), strict=True)
        figures = f"{statistics.mean(errors):9.1f}{max(errors):7.1f}{max(over_record):14.2f}"
        print(f"{fault:38}{len(status):4}{status.count('degraded'):10}{figures}")
    unsound = [(day, fault, each) for fault, by_day in scores.items() for day, each in by_day.items() if not each.sound]
    print(f"Unsound: {unsound}")
    clean = [each.status == "degraded" for each in scores["none"].values()]
    return not unsound and statistics.mean(clean) <= MAX_DEGRADED_SHARE


def soak(truth: pl.DataFrame, days: list[date], effort: float, ahead: int) -> bool:
    store, faults = Watched(open_store("s3://egf/soak")), itertools.cycle(FAULTS)
    costs: dict[str, list[tuple[float, int]]] = {}
    scores: dict[str, dict[date, Score]] = defaultdict(dict)
    drifting = []
    with Smard(truth) as server:
        for number, day in enumerate(days):
            server.table, server.fault = truth, lambda request: None
            if number % RETRAIN_EVERY_DAYS == 0:
                server.now = at_local(day - DAY, clock(4), ZONE)
                decision = train(server.settings(store), effort=effort).decision
                print(f"{day - DAY} trained: {decision['reason']}; {decision.get('scores', {}).get('ensemble')}")
            fault = next(faults) if number % 7 in (2, 5) else None
            break_source(server, fault, day - DAY)
            manifest, *cost = evening(server, store, day - DAY, ahead)
            scores[fault or "none"][day] = score(published_run(store, server.zone, server.now, day), truth)
            drifting += [f"{day}: {finding}" for finding in manifest["track_record"]["drift"]]
            if not fault:
                costs.setdefault(f"{day:%Y-%m}", []).append(tuple(cost))
            if (day + DAY).day == 1:
                print(f"{day} track record: {manifest['track_record']['total']}", flush=True)
        problems = status(server.settings(store))["problems"]

    missed = [day for day in days if not read_seat(store, ZONE, day, "1830")]
    medians = {month: [statistics.median(each) for each in zip(*runs, strict=True)] for month, runs in costs.items()}
    print("\nmonth    CPU s  requests  (medians of the runs without a fault)")
    for month, (seconds, requests) in medians.items():
        print(f"{month}  {seconds:5.2f}  {requests:8.0f}")
    sound = print_scores(scores)
    print(f"Drift: {drifting}\nProblems at the end: {problems}\nMissed: {missed}\nObjects: {len(store.list(''))}")
    # The track record fills up during the first month.
    young, old = list(medians.values())[min(1, len(medians) - 1)], list(medians.values())[-1]
    return sound and not missed and all(late <= MAX_GROWTH * early for early, late in zip(young, old, strict=True))


@click.command()
@click.argument("history", type=click.Path(exists=True))
@click.option("--days", default=366, help="How many days of 2024.")
@click.option("--effort", default=0.2, help="As for `egf-batch train`.")
@click.option("--ahead", default=7, help="How many days each run forecasts.")
def main(history: str, days: int, effort: float, ahead: int) -> None:
    logging.disable(logging.WARNING)
    http.LIMITS = http.Limits(pauses_s=(0, 0))
    truth = pl.read_parquet(history).filter(pl.col("time") >= day_start(date(2023, 1, 1), ZONE))
    os.environ.update(MINIO_KEYS, AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    with tempfile.TemporaryDirectory() as folder, minio_server(Path(folder)) as url:
        os.environ["AWS_ENDPOINT_URL"] = os.environ["AWS_ENDPOINT_URL_S3"] = url
        sound = soak(truth, days_from(date(2024, 1, 1), days), effort, ahead)
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()

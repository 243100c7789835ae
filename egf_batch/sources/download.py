"""Running many requests side by side, so that one feed's trouble never holds up another."""

import queue
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from datetime import date
from functools import partial
from typing import NamedTuple

import polars as pl

from egf_batch.cpus import Pool
from egf_batch.sources.base import Feed, SourceError, UnavailableError

# Longer than any request may take. It catches what time-outs cannot, such as headers that come byte by byte.
STALL_S = 200
_FAILURES_IN_A_ROW = 2


class Arrival(NamedTuple):
    feed: Feed
    days: tuple[date, date]
    result: pl.DataFrame | SourceError


class _Lane(threading.local):
    """What each thread remembers of its last requests."""

    failures = 0
    result: pl.DataFrame | SourceError

    def ask(self, feed: Feed, days: tuple[date, date]) -> Arrival:
        # Once a lane has given up, its remaining requests share the last fault.
        if self.failures < _FAILURES_IN_A_ROW:
            try:
                self.result, self.failures = feed.get(*days), 0
            except SourceError as error:
                self.result = error
                self.failures += _FAILURES_IN_A_ROW if isinstance(error, UnavailableError) else 1
        return Arrival(feed, days, self.result)


def download(plan: Sequence[tuple[Feed, Sequence[tuple[date, date]]]]) -> Generator[Arrival, None, None]:
    """One arrival for each request of the plan, newest days first. Closing it stops the requests."""
    ended: queue.SimpleQueue[Future[Arrival]] = queue.SimpleQueue()
    pending = {(feed, days) for feed, requests in plan for days in requests}
    # Daemons, so that an interrupted job does not wait for a silent server.
    pools, lane = [Pool(feed.lanes, daemon=True) for feed, _ in plan], _Lane()
    try:
        for pool, (feed, requests) in zip(pools, plan, strict=True):
            for days in sorted(requests, reverse=True):
                pool.submit(partial(lane.ask, feed, days)).add_done_callback(ended.put)
        while pending:
            try:
                arrival = ended.get(timeout=STALL_S).result()
            except queue.Empty:
                stalled = UnavailableError("The service has stopped answering. Run again later.")
                yield from (Arrival(feed, days, stalled) for feed, days in pending)
                return
            pending.remove((arrival.feed, arrival.days))
            yield arrival
    finally:
        for pool in pools:
            pool.drop_waiting()

"""Running many requests side by side, so that one feed's trouble never holds up another."""

import queue
import threading
from collections import deque
from collections.abc import Generator, Sequence
from datetime import date
from typing import NamedTuple

import polars as pl

from egf_batch.sources.base import Feed, SourceError, UnavailableError

# Longer than any request may take. It catches what time-outs cannot, such as headers that come byte by byte.
STALL_S = 200
_FAILURES_IN_A_ROW = 2


class Outcome(NamedTuple):
    feed: Feed
    days: tuple[date, date]
    result: pl.DataFrame | SourceError


def download(plan: Sequence[tuple[Feed, Sequence[tuple[date, date]]]]) -> Generator[Outcome, None, None]:
    """One outcome for each request of the plan, as they arrive, newest days first. Closing it stops the requests."""
    arrived: queue.SimpleQueue[Outcome | BaseException] = queue.SimpleQueue()
    stop = threading.Event()

    def lane(feed: Feed, waiting: deque[tuple[date, date]]) -> None:
        failures = 0
        result: pl.DataFrame | SourceError
        while not stop.is_set():
            try:
                days = waiting.pop()
            except IndexError:
                return
            # Once a lane has given up, its remaining requests share the last fault.
            if failures < _FAILURES_IN_A_ROW:
                try:
                    result, failures = feed.get(*days), 0
                except SourceError as error:
                    result = error
                    failures += _FAILURES_IN_A_ROW if isinstance(error, UnavailableError) else 1
                except BaseException as error:  # a bug, or Ctrl-C, which Polars raises in any thread
                    arrived.put(error)
                    return
            arrived.put(Outcome(feed, days, result))

    pending = {(feed, days) for feed, requests in plan for days in requests}
    try:
        for feed, requests in plan:
            waiting = deque(sorted(requests))
            for _ in range(min(feed.lanes, len(requests))):
                # Daemons, so that an interrupted job does not wait for a silent server.
                threading.Thread(target=lane, args=(feed, waiting), daemon=True).start()
        while pending:
            try:
                outcome = arrived.get(timeout=STALL_S)
            except queue.Empty:
                stalled = UnavailableError("The service has stopped answering. Run again later.")
                yield from (Outcome(feed, days, stalled) for feed, days in pending)
                return
            if isinstance(outcome, BaseException):
                raise outcome
            pending.remove((outcome.feed, outcome.days))
            yield outcome
    finally:
        stop.set()

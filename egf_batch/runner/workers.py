"""Work on zones side by side, each with its own failure and metrics: threads for waiting, processes for computing."""

import threading
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

from egf_batch.cpus import Pool
from egf_batch.grid.errors import EgfError, TemporaryError
from egf_batch.runner import logs
from egf_batch.runner.metrics import Monitoring
from egf_batch.runner.processes import in_process
from egf_batch.settings import Settings

T = TypeVar("T")

_turns: ContextVar[threading.Semaphore] = ContextVar("turns")


@dataclass(frozen=True)
class Done(Generic[T]):
    """What the work on one zone gave."""

    value: T
    gauges: Mapping[str, float | None] = field(default_factory=dict)
    fault: EgfError | None = None  # it went ahead, but someone has to act


@dataclass(frozen=True)
class Ended(Generic[T]):
    exit_code: int
    done: Done[T] | None = None
    error: BaseException | None = None  # None from another process, which has logged it


@dataclass(frozen=True)
class Task(Generic[T]):
    name: str  # labels the metrics
    work: Callable[[Settings], Done[T]]
    monitoring: Monitoring
    at_once: int  # zones in each process
    logs_failures: bool  # as they happen; otherwise the caller raises them


def sleep(seconds: float) -> None:
    """For a zone's work: while it waits, another has its turn."""
    _turns.get().release()
    try:
        time.sleep(seconds)
    finally:
        _turns.get().acquire()


def attempt(task: Task[T], settings: Settings, turns: threading.Semaphore) -> Ended[T]:
    """One zone's work, in a context of its own, so that the caller's keeps none of its variables."""
    return copy_context().run(_attempt, task, settings, turns)


def _attempt(task: Task[T], settings: Settings, turns: threading.Semaphore) -> Ended[T]:
    logs.zone_name.set(settings.zone.name)
    _turns.set(turns)
    done, exit_code = None, 0
    failure: BaseException | None = None
    with turns:
        started = time.monotonic()
        try:
            done = task.work(settings)
            if done.fault:
                raise done.fault
        except EgfError as error:
            exit_code, failure = error.exit_code, error
            if task.logs_failures:
                logs.expected(error)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as bug:  # a panic in Polars is no Exception
            exit_code, failure = 1, bug
            if task.logs_failures:
                logs.bug(bug)
    seconds = time.monotonic() - started
    task.monitoring.export(task.name, settings.zone.name, exit_code, seconds, done.gauges if done else None)
    return Ended(exit_code, done, failure)


def in_processes(task: Task[T], zones: list[Settings], processes: int) -> dict[str, Ended[T]]:
    """By zone. This process takes a share itself; for more than one, `task` must be picklable."""
    shares = [zones[number::processes] for number in range(1, processes)]
    run_id = logs.run_id()
    begun = [in_process(partial(_in_other_process, task, share, run_id)) for share in shares]
    logs.name_zones(run_id)
    ended = in_this_process(task, zones[::processes])
    for answer, share in zip(begun, shares, strict=True):
        if (theirs := answer.result()) is None:
            names = [settings.zone.name for settings in share]
            logs.failure(
                f"The process for {', '.join(names)} was killed. Check the memory limit, and run again.",
                TemporaryError.exit_code,
            )
            theirs = dict.fromkeys(names, Ended(TemporaryError.exit_code))
        ended |= theirs
    return ended


def _in_other_process(task: Task[T], zones: list[Settings], run_id: str) -> dict[str, Ended[T]]:
    logs.name_zones(run_id)
    return {name: replace(ended, error=None) for name, ended in in_this_process(task, zones).items()}


def in_this_process(task: Task[T], zones: list[Settings]) -> dict[str, Ended[T]]:
    """By zone. Each has a thread, but only `at_once` of them work at a time."""
    turns = threading.Semaphore(task.at_once)
    pool = Pool(len(zones), daemon=True)  # SIGTERM waits for none
    begun = {each.zone.name: pool.submit(partial(attempt, task, each, turns)) for each in zones}
    return {name: future.result() for name, future in begun.items()}

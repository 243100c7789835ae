"""Work on zones side by side, each with its own failure and metrics: threads for waiting, processes for computing."""

import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from egf_batch.cli import logs
from egf_batch.cli.monitoring import Monitoring
from egf_batch.cpus import Pool
from egf_batch.grid.errors import EgfError, TemporaryError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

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


@dataclass(frozen=True)
class Task(Generic[T]):
    name: str  # labels the metrics
    work: "Callable[[Settings], Done[T]]"
    monitoring: Monitoring
    at_once: int  # zones in each process


def sleep(seconds: float) -> None:
    """For a zone's work: while it waits, another has its turn."""
    _turns.get().release()
    try:
        time.sleep(seconds)
    finally:
        _turns.get().acquire()


def attempt(task: Task[T], settings: "Settings", turns: threading.Semaphore) -> Ended[T]:
    logs.zone_name.set(settings.zone.name)
    _turns.set(turns)
    done, exit_code = None, 0
    with turns:
        started = time.monotonic()
        try:
            done = task.work(settings)
            if done.fault:
                raise done.fault
        except EgfError as error:
            exit_code = error.exit_code
            logs.failure(str(error), exit_code)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as bug:  # a panic in Polars is no Exception
            exit_code = 1
            logs.bug(bug)
    seconds = time.monotonic() - started
    task.monitoring.export(task.name, settings.zone.name, exit_code, seconds, done.gauges if done else None)
    return Ended(exit_code, done)


def in_processes(task: Task[T], zones: "list[Settings]", processes: int) -> dict[str, Ended[T]]:
    """By zone. This process takes a share itself; for more than one, `task` must be picklable."""
    import multiprocessing

    context, others = multiprocessing.get_context("spawn"), []  # a fork would copy Polars' threads half-way
    for number in range(1, processes):
        answers, sender = context.Pipe(duplex=False)
        share = zones[number::processes]
        arguments = (task, share, sender, "json" if logs.as_json() else "text", logs.run_id())
        context.Process(target=_serve, args=arguments, daemon=True).start()
        sender.close()
        others.append((answers, share))
    ended = _in_threads(task, zones[::processes], logs.run_id())
    for answers, share in others:
        try:
            ended |= answers.recv()
        except (EOFError, OSError):
            names = [settings.zone.name for settings in share]
            logs.failure(
                f"The process for {', '.join(names)} was killed. Check the memory limit, and run again.",
                TemporaryError.exit_code,
            )
            ended |= dict.fromkeys(names, Ended(TemporaryError.exit_code))
    return ended


def _serve(task: Task[T], zones: "list[Settings]", sender: "Connection", log_format: str, run_id: str) -> None:
    import multiprocessing

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(TemporaryError.exit_code)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    logs.start(log_format)
    sender.send(_in_threads(task, zones, run_id))


def _in_threads(task: Task[T], zones: "list[Settings]", run_id: str) -> dict[str, Ended[T]]:
    logs.name_zones(run_id)
    turns = threading.Semaphore(task.at_once)
    pool = Pool(len(zones), daemon=True)  # SIGTERM waits for none
    begun = {each.zone.name: pool.submit(partial(attempt, task, each, turns)) for each in zones}
    return {name: future.result() for name, future in begun.items()}

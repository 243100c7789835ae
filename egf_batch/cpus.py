"""How many CPUs this process may really use, and using them."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def usable_cpus(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The container's CPU limit, rounded up. Libraries that count the node's cores would only be throttled."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, v1
        try:
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
        except (OSError, ValueError):  # no such controller, or "max"
            continue
        if quota > 0:
            return min(cores, math.ceil(quota / period))
    return cores


def numpy_threads() -> int:
    """About half of a model's work on a view holds Python's lock, so a third thread would only wait for it."""
    return min(usable_cpus(), 2)


class Pool:
    """Up to `threads` threads, which end when no work is left.

    The process does not wait for `daemon` threads, which the standard library's pool cannot offer. They are for work
    that waits on a server. Native code that is cut off at the exit may abort the process.
    """

    def __init__(self, threads: int, *, daemon: bool = False) -> None:
        self._spare, self._daemon = threads, daemon
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._lock = threading.Lock()

    def submit(self, work: Callable[[], R]) -> Future[R]:
        future: Future[R] = Future()
        with self._lock:
            self._waiting.append((future, work))
            if not self._spare:
                return future
            self._spare -= 1
        threading.Thread(target=self._work_off, daemon=self._daemon).start()
        return future

    def drop_waiting(self) -> None:
        """What has begun runs on. The futures of the rest never end."""
        with self._lock:
            self._waiting.clear()

    def _work_off(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._spare += 1
                    return
                future, work = self._waiting.popleft()
            try:
                future.set_result(work())
            except BaseException as error:  # also a panic, or Ctrl-C, which Polars raises in any thread
                future.set_exception(error)


def in_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, with a few items worked on ahead. The first failure drops those that have not begun."""
    if threads == 1:
        yield from map(work, items)
        return
    pool, begun = Pool(threads), deque[Future[R]]()
    try:
        for item in items:
            begun.append(pool.submit(partial(work, item)))
            if len(begun) > 4 * threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.drop_waiting()


class SharedChange:
    """A change to the whole process, undone when the last thread that needs it is done.

    Threads that each put back what they found would leave it behind whenever they end in another order than they began.
    """

    def __init__(self) -> None:
        self._lock, self._undo, self._users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def during(self, change: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
        with self._lock:
            self._undo.enter_context(change())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are so small that more threads only wait for each other, and change the last digits."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield

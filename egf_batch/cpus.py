"""How many CPUs this process may really use, and using them."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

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


def in_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, with a few items worked on ahead. The first failure drops those that have not begun."""
    if threads == 1:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool, begun = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > 4 * threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are so small that more threads only wait for each other, and change the last digits."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield

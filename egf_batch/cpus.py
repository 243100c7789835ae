"""How many CPUs this process may really use."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are so small that more threads only wait for each other, and change the last digits."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield

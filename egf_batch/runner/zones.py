"""One job for several zones, each of which succeeds or fails on its own."""

import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from egf_batch.cpus import one_blas_thread
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.grid.zones import find_zone
from egf_batch.runner.metrics import Monitoring
from egf_batch.runner.processes import process_count
from egf_batch.runner.workers import Done, Ended, Task, attempt, in_processes, in_this_process
from egf_batch.settings import Config, Settings, default_zones, load_settings

T = TypeVar("T")

_MIN_ZONES_PER_PROCESS = 3  # starting one costs about as much as a zone
# A retry may help some zones, so 75 comes before 2; a bug comes before both.
_GRAVEST_FIRST = (1, TemporaryError.exit_code, InputError.exit_code)


@dataclass(frozen=True)
class Results(Generic[T]):
    values: list[tuple[Settings, T]]  # of the zones that gave one, in the order asked for
    failed: dict[str, Ended[T]]  # by zone; one that went on after a fault is in both
    zone_count: int

    @property
    def exit_code(self) -> int:
        return min((ended.exit_code for ended in self.failed.values()), key=_GRAVEST_FIRST.index, default=0)

    @property
    def tally(self) -> str:
        return f"{len(self.failed)} of {self.zone_count} zones failed: {', '.join(sorted(self.failed))}."


@dataclass(frozen=True)
class Zones:
    settings: list[Settings]
    several: bool  # a list was asked for, even if this share of it has one zone or none
    monitoring: Monitoring = field(default_factory=Monitoring)
    # The caller has started `logs`, and may be spawned again. Then failures are logged, and all cores can be used.
    owns_process: bool = False

    def run(
        self, name: str, work: Callable[[Settings], Done[T]], at_once: int = 1, every_core: bool = False
    ) -> Results[T]:
        """For `every_core`, `work` must be picklable."""
        worthwhile = len(self.settings) // _MIN_ZONES_PER_PROCESS
        processes = process_count(worthwhile) if every_core and self.owns_process else 1
        task = Task(name, work, self.monitoring, max(at_once // processes, 1), logs_failures=self.owns_process)
        if not self.several:
            ended = {each.zone.name: attempt(task, each, threading.Semaphore()) for each in self.settings}
        elif self.owns_process:
            sharing = [replace(each, processes=each.processes * processes) for each in self.settings]
            ended = in_processes(task, sharing, processes)
        else:
            # The limit is the whole process's. Zones that each set and lifted it would leave the caller with theirs.
            with one_blas_thread():
                ended = in_this_process(task, self.settings)
        values = [(each, done.value) for each in self.settings if (done := ended[each.zone.name].done)]
        return Results(values, {zone: end for zone, end in ended.items() if end.exit_code}, len(self.settings))


def load_zones(
    store: str | os.PathLike[str] | None,
    zone: str | Iterable[str] | None,
    config: Config | None,
    shard: tuple[int, int] | None,
    monitoring: Monitoring,
) -> Zones:
    """`zone` is a list or "A,B". Shard (I, N) takes every Nth of them, beginning with number I."""
    zone = (default_zones() if config is None else None) if zone is None else zone
    names = [name.strip() for name in (zone.split(",") if isinstance(zone, str) else zone or ()) if name.strip()]
    listed = not (zone is None or isinstance(zone, str))
    if listed and not names:
        raise InputError("--zone is an empty list. Name a zone, such as DE-LU.")
    first = load_settings(store, names[0] if names else None, config)
    asked = list(dict.fromkeys([first.zone, *map(find_zone, names)]))
    index, count = shard or (0, 1)
    if not 0 <= index < count:
        raise InputError(f"--shard is not a share: {index} of {count}. Count from 0, up to one less than the shares.")
    share = [replace(first, zone=each, processes=count) for each in asked[index::count]]
    return Zones(share, listed or len(asked) > 1 or count > 1, monitoring)

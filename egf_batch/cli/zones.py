"""One command for several zones."""

import functools
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from egf_batch.cli import logs
from egf_batch.cli.monitoring import Monitoring
from egf_batch.cli.options import store_option
from egf_batch.cli.printing import print_json
from egf_batch.cli.workers import Done, Task, attempt, in_processes
from egf_batch.cpus import usable_cpus
from egf_batch.grid.errors import InputError, TemporaryError

if TYPE_CHECKING:
    from egf_batch.settings import Settings

T = TypeVar("T")

_MAX_PROCESSES = 4  # each takes some hundred MB
_MIN_ZONES_PER_PROCESS = 3  # starting one costs about as much as a zone


class _Shard(click.ParamType[tuple[int, int]]):
    name = "I/N"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)
        if not match or int(match[1]) >= int(match[2]):
            self.fail(f"{value!r} is not a share. Write 0/4 to 3/4 for four shares.", param, ctx)
        return int(match[1]), int(match[2])


@dataclass
class Zones:
    settings: "list[Settings]"
    several: bool  # a list was asked for, even if this share of it has one zone or none
    monitoring: Monitoring
    _exit_codes: dict[str, int] = field(default_factory=dict)

    def run(
        self, name: str, work: "Callable[[Settings], Done[T]]", at_once: int = 1, every_core: bool = False
    ) -> "list[tuple[Settings, T]]":
        """The zones that gave a result, in the order asked for. For `every_core`, `work` must be picklable."""
        processes = min(usable_cpus(), _MAX_PROCESSES, len(self.settings) // _MIN_ZONES_PER_PROCESS)
        processes = max(processes, 1) if every_core else 1
        task = Task(name, work, self.monitoring, max(at_once // processes, 1))
        if self.several:
            sharing = [replace(each, processes=each.processes * processes) for each in self.settings]
            ended = in_processes(task, sharing, processes)
        else:
            ended = {each.zone.name: attempt(task, each, threading.Semaphore()) for each in self.settings}
        self._exit_codes = {zone: end.exit_code for zone, end in ended.items()}
        return [(each, done.value) for each in self.settings if (done := ended[each.zone.name].done)]

    def print_json(self, documents: list[Any]) -> None:
        if self.several or documents:
            print_json(documents if self.several else documents[0])

    def finish(self) -> None:
        """Exit as the zones' failures ask. A retry may help some, so 75 comes before 2; a bug comes before both."""
        failed = {name: code for name, code in self._exit_codes.items() if code}
        if not failed:
            return
        code = min(failed.values(), key=[1, TemporaryError.exit_code, InputError.exit_code].index)
        if self.several:
            logs.failure(f"{len(failed)} of {len(self.settings)} zones failed: {', '.join(sorted(failed))}.", code)
        click.get_current_context().exit(code)


def with_zones(command: Callable[..., None]) -> Callable[..., None]:
    """Like `with_settings`, but --zone may be a list. The command gets `Zones` first, and settles day words itself."""

    @store_option
    @click.option("--zone", envvar="EGF_ZONE", metavar="A,B", help="One area or more, such as FR,NL. [EGF_ZONE; DE-LU]")
    @click.option("--shard", type=_Shard(), help="Take every Nth of the zones, beginning with number I, from 0.")
    @click.option(
        "--metrics-dir",
        envvar="EGF_METRICS_DIR",
        type=click.Path(path_type=Path),
        help="Write Prometheus metrics into this folder. [EGF_METRICS_DIR]",
    )
    @click.option(
        "--pushgateway", envvar="EGF_PUSHGATEWAY_URL", metavar="URL", help="Push them here. [EGF_PUSHGATEWAY_URL]"
    )
    @functools.wraps(command)
    def run(
        store: str | None,
        zone: str | None,
        shard: tuple[int, int] | None,
        metrics_dir: Path | None,
        pushgateway: str | None,
        **options: Any,
    ) -> None:
        from egf_batch.grid.zones import find_zone
        from egf_batch.settings import load_settings

        names = [name.strip() for name in (zone or "").split(",") if name.strip()]
        first = load_settings(store, names[0] if names else None)
        asked = list(dict.fromkeys([first.zone, *map(find_zone, names)]))
        index, count = shard or (0, 1)
        share = [replace(first, zone=each, processes=count) for each in asked[index::count]]
        zones = Zones(share, len(asked) > 1 or count > 1, Monitoring(metrics_dir, pushgateway))
        command(zones, **options)
        zones.finish()

    return run

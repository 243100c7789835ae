"""One command for several zones: side by side in one process, each with its own failure and metrics."""

import functools
import queue
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import click

from egf_batch.cli import logs
from egf_batch.cli.monitoring import Monitoring
from egf_batch.cli.options import store_option
from egf_batch.cli.printing import print_json
from egf_batch.grid.errors import EgfError, InputError, TemporaryError

if TYPE_CHECKING:
    from egf_batch.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Done(Generic[T]):
    """What the work on one zone gave."""

    value: T
    gauges: Mapping[str, float | None] = field(default_factory=dict)
    fault: EgfError | None = None  # it went ahead, but someone has to act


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
    _turns: threading.Semaphore = field(default_factory=threading.Semaphore)

    def run(self, task: str, work: "Callable[[Settings], Done[T]]", at_once: int = 1) -> "list[tuple[Settings, T]]":
        """The zones that gave a result, in the order asked for. `task` labels the metrics."""
        self._turns = threading.Semaphore(at_once)
        if not self.several:
            results = [self._attempt(task, work, self.settings[0])]
        else:
            logs.name_zones()
            boxes: list[queue.SimpleQueue[Done[T] | None]] = [queue.SimpleQueue() for _ in self.settings]

            def fill(box: "queue.SimpleQueue[Done[T] | None]", settings: "Settings") -> None:
                box.put(self._attempt(task, work, settings))

            for box, settings in zip(boxes, self.settings, strict=True):
                threading.Thread(target=fill, args=(box, settings), daemon=True).start()  # SIGTERM waits for none
            results = [box.get() for box in boxes]
        return [(settings, done.value) for settings, done in zip(self.settings, results, strict=True) if done]

    def sleep(self, seconds: float) -> None:
        """A zone that waits gives its turn to another."""
        self._turns.release()
        try:
            time.sleep(seconds)
        finally:
            self._turns.acquire()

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

    def _attempt(self, task: str, work: "Callable[[Settings], Done[T]]", settings: "Settings") -> Done[T] | None:
        name, done = settings.zone.name, None
        logs.zone_name.set(name)
        with self._turns:
            started = time.monotonic()
            with self._recorded(name):
                done = work(settings)
                if done.fault:
                    raise done.fault
        seconds = time.monotonic() - started
        self.monitoring.export(task, name, self._exit_codes[name], seconds, done.gauges if done else None)
        return done

    @contextmanager
    def _recorded(self, zone: str) -> Iterator[None]:
        self._exit_codes[zone] = 0
        try:
            yield
        except EgfError as error:
            self._exit_codes[zone] = error.exit_code
            logs.failure(str(error), error.exit_code)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as bug:  # a panic in Polars is no Exception
            self._exit_codes[zone] = 1
            logs.failure(f"This is a bug in egf-batch: {bug!r}", 1, bug)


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
        share = [replace(first, zone=each) for each in asked[index::count]]
        zones = Zones(share, len(asked) > 1 or count > 1, Monitoring(metrics_dir, pushgateway))
        command(zones, **options)
        zones.finish()

    return run

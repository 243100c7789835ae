"""One command for several zones."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from egf_batch.cli.options import store_option
from egf_batch.cli.printing import print_json
from egf_batch.runner import logs

if TYPE_CHECKING:
    from egf_batch.runner.zones import Results, Zones


class _Shard(click.ParamType[tuple[int, int]]):
    name = "I/N"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)
        if not match or int(match[1]) >= int(match[2]):
            self.fail(f"{value!r} is not a share. Write 0/4 to 3/4 for four shares.", param, ctx)
        return int(match[1]), int(match[2])


def print_documents(zones: "Zones", documents: list[Any]) -> None:
    if zones.several or documents:
        print_json(documents if zones.several else documents[0])


def with_zones(command: "Callable[..., Results[Any]]") -> Callable[..., None]:
    """Like `with_settings`, but --zone may be a list. The command gets `Zones`, and its results set the exit code."""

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
        from egf_batch.api.zones import zones_for

        zones = replace(zones_for(store, zone, None, shard, metrics_dir, pushgateway), owns_process=True)
        results = command(zones, **options)
        if results.failed:
            if zones.several:
                logs.failure(results.tally, results.exit_code)
            click.get_current_context().exit(results.exit_code)

    return run

"""`egf-batch replay`"""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

import egf_batch as egf
from egf_batch.cli.options import DAY, TABLE_FILE, json_option, with_settings
from egf_batch.cli.printing import print_json, print_result

if TYPE_CHECKING:
    from egf_batch.pipelines.replay import Replay
    from egf_batch.settings import Settings


@click.command("replay", epilog="Example: egf-batch replay --date 2024-06-15")
@click.argument("run", required=False)
@click.option("--date", "day", type=DAY, help="Replay the last edition of this day. [the newest run]")
@click.option("--output", type=TABLE_FILE, help="Write the new forecast to a .parquet, .csv or .json file.")
@json_option
@with_settings
def replay_command(
    settings: "Settings", run: str | None, day: date | str | None, output: Path | None, as_json: bool
) -> None:
    """Make a published run again from its stored inputs, and compare. RUN is its folder."""

    def show(result: "Replay") -> None:
        gap = result.largest_difference
        if as_json:
            print_json({"prefix": result.prefix, "same": result.same, "largest_difference": gap})
        elif result.same:
            click.echo(f"{result.prefix}: the same {len(result.forecast):,} rows, to within {gap:g}.")

    print_result(lambda: egf.replay(run, date=day, output=output, settings=settings), show)


COMMANDS = [replay_command]

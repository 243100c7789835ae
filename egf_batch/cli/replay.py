"""`egf-batch replay`"""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from egf_batch.cli.options import DAY, TABLE_FILE, json_option, with_settings
from egf_batch.cli.printing import print_json
from egf_batch.grid.errors import InputError

if TYPE_CHECKING:
    from egf_batch.settings import Settings


@click.command("replay", epilog="Example: egf-batch replay --date 2024-06-15")
@click.argument("run", required=False)
@click.option("--date", "day", type=DAY, help="Replay the last edition of this day. [the newest run]")
@click.option("--output", type=TABLE_FILE, help="Write the new forecast to a .parquet, .csv or .json file.")
@json_option
@with_settings
def replay_command(settings: "Settings", run: str | None, day: date | None, output: Path | None, as_json: bool) -> None:
    """Make a published run again from its stored inputs, and compare. RUN is its folder."""
    from egf_batch.pipelines.output import write_table
    from egf_batch.pipelines.replay import replay

    result = replay(settings, day, run)
    if output:
        write_table(result.forecast, output, settings.zone)
    if as_json:
        print_json({"prefix": result.prefix, "same": result.same, "largest_difference": result.largest_difference})
    elif result.same:
        click.echo(f"{result.prefix}: the same {len(result.forecast):,} rows, to within {result.largest_difference:g}.")
    if not result.same:
        raise InputError(
            f"{result.prefix} comes out differently, by up to {result.largest_difference:g}. "
            "Replay it with the release that its manifest names."
        )


COMMANDS = [replay_command]

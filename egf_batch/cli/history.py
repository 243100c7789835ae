"""The commands that fill and read the history."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from egf_batch.cli.options import DAY, TABLE_FILE, with_settings

if TYPE_CHECKING:
    from egf_batch.settings import Settings


@click.command("import", epilog="Example: egf-batch import de.parquet")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_settings
def import_command(settings: "Settings", files: tuple[Path, ...]) -> None:
    """Read files into the history."""
    from egf_batch.pipelines.import_files import import_files

    import_files(settings, files)


@click.command("export", epilog="Example: egf-batch export --from 2024-01-01 --output history.parquet")
@click.option("--from", "first", type=DAY, help="The first local day. [the history's first]")
@click.option("--to", "last", type=DAY, help="The last local day. [the history's last]")
@click.option("--output", type=TABLE_FILE, required=True, help="A .parquet, .csv or .json file.")
@with_settings
def export_command(settings: "Settings", first: date | None, last: date | None, output: Path) -> None:
    """Write the history as one wide table."""
    from egf_batch.pipelines.export import load_history
    from egf_batch.pipelines.output import write_table

    table = load_history(settings, first, last)
    write_table(table, output)
    click.echo(f"Wrote {len(table):,} quarter hours of {settings.zone.name} to {output}")


COMMANDS = [import_command, export_command]

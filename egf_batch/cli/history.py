"""The commands that fill and read the history."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

import egf_batch as egf
from egf_batch.cli.options import DAY, TABLE_FILE, json_option, with_settings
from egf_batch.cli.printing import print_json, print_result
from egf_batch.sources.catalogue import PUBLISHERS, SOURCES

if TYPE_CHECKING:
    from egf_batch.history.contents import Content
    from egf_batch.history.fetching import Fetched
    from egf_batch.pipelines.import_files import Imported, ImportedWeather
    from egf_batch.settings import Settings


@click.command("fetch", epilog="Example: egf-batch fetch --from 2024-01-01 --to 2024-12-31 --source smard")
@click.option("--from", "first", type=DAY, help="The first local day. [ten weeks before the last]")
@click.option("--to", "last", type=DAY, help="The last local day. [tomorrow]")
@click.option(
    "--source",
    type=click.Choice(list(SOURCES), case_sensitive=False),
    help="[the history's own; for a new one, the first of these that covers the zone and lacks no token]",
)
@click.option("--switch-source", is_flag=True, help="Rebuild the history from --source. The old one is kept aside.")
@click.option("--refresh", is_flag=True, help="Also ask for days that the history has, to get late revisions.")
@json_option
@with_settings
def fetch_command(
    settings: "Settings",
    first: date | str | None,
    last: date | str | None,
    source: str | None,
    switch_source: bool,
    refresh: bool,
    as_json: bool,
) -> None:
    """Download into the history.

    Asks only for what the history lacks, and for the last three weeks' revisions. An interrupted download resumes.
    """
    fetch = partial(egf.fetch, first, last, source=source, switch_source=switch_source, refresh=refresh)
    print_result(partial(fetch, settings=settings), partial(_echo_fetched, settings, switch_source, as_json))


def _echo_fetched(settings: "Settings", switch_source: bool, as_json: bool, fetched: "Fetched") -> None:
    asked = f"{settings.zone.name} from {fetched.first} to {fetched.last}"
    if as_json:
        _echo_json(settings, fetched)
    elif fetched.series:
        click.echo(f"{PUBLISHERS[fetched.source].publisher}, {asked}")
        _echo_series(settings, fetched.series)
        if not (switch_source and fetched.problems):
            _echo_whether_changed(settings, fetched.changed)
    elif not fetched.requests:
        click.echo(f"The history already covers {asked}. To ask again, add --refresh.")
    elif not fetched.problems:
        click.echo(f"{PUBLISHERS[fetched.source].publisher} has no further data of {asked}.")


@click.command("import", epilog="Example: egf-batch import --zone FR downloads/*.csv")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Take values that contradict the history.")
@click.option("--undo", is_flag=True, help="Take back the last import. What was fetched since stays.")
@click.option("--perfect-weather", is_flag=True, help="The files hold weather as it turned out, for research only.")
@json_option
@with_settings
def import_command(
    settings: "Settings", files: tuple[Path, ...], force: bool, undo: bool, perfect_weather: bool, as_json: bool
) -> None:
    """Read files into the history, all of them or none.

    Knows ENTSO-E's XML, web downloads and File Library, entsoe-py's tables, SMARD's CSV, xlsx and JSON, and the wide
    table that `export` writes. Where files overlap, the later one wins. Refuses what contradicts the history, such as
    another unit or another country, and measurements from the future.
    """
    if undo and (files or force):
        raise click.UsageError(
            "--undo takes back the last import, whatever its files. Give it no files and no --force."
        )
    if not (undo or files):
        raise click.UsageError("Name the files to import, or give --undo.")
    from egf_batch.pipelines.import_files import ImportedWeather

    imported = egf.import_files(*files, force=force, undo=undo, perfect_weather=perfect_weather, settings=settings)
    if isinstance(imported, ImportedWeather):
        _echo_weather(settings, imported, as_json)
        return
    if as_json:
        _echo_json(settings, imported)
        return
    if undo:
        _echo_undone(settings, imported)
        return
    for file in imported.files:
        click.echo(f"{file.path}: {file.format}")
        _echo_series(settings, file.series)
        if file.other_columns:
            click.echo(f"  Kept apart from the series: {', '.join(file.other_columns)}.")
        for note in file.notes:
            click.echo(f"  {note}")
    _echo_whether_changed(settings, imported.changed)
    _echo_counts(imported.values_added, imported.values_changed, imported.values_removed)


@click.command("export", epilog="Example: egf-batch export --from 2024-01-01 --output history.parquet")
@click.option("--from", "first", type=DAY, help="The first local day. [the history's first]")
@click.option("--to", "last", type=DAY, help="The last local day. [the history's last]")
@click.option("--output", type=TABLE_FILE, required=True, help="A .parquet, .csv or .json file.")
@click.option("--signals", is_flag=True, help="Add CO2 intensity, renewable share, residual load and marginal plant.")
@json_option
@with_settings
def export_command(
    settings: "Settings", first: date | str | None, last: date | str | None, output: Path, signals: bool, as_json: bool
) -> None:
    """Write the history as one wide table."""
    table = egf.export(first, last, output=output, signals=signals, settings=settings)
    if as_json:
        print_json({"zone": settings.zone.name, "output": str(output), "rows": len(table), "columns": table.columns})
    else:
        click.echo(f"Wrote {len(table):,} quarter hours of {settings.zone.name} to {output}")


def _echo_weather(settings: "Settings", imported: "ImportedWeather", as_json: bool) -> None:
    zone, count = settings.zone.name, imported.quarter_hours
    if as_json:
        counts = {name: number for name, number in vars(imported).items() if name.startswith("values_")}
        print_json({"zone": zone, "perfect_weather": True, "quarter_hours": count, **counts})
    else:
        click.echo(f"Stored {count:,} quarter hours of weather as it turned out, for {zone}.")
        click.echo("Models trained on this store now give a perfect-weather bound, and never go into service.")
        _echo_counts(imported.values_added, imported.values_changed, imported.values_removed)


def _echo_undone(settings: "Settings", result: "Imported") -> None:
    if taken := result.undone:
        files = ", ".join(taken.files[:3]) + (f" and {len(taken.files) - 3} more" if taken.files[3:] else "")
        click.echo(
            f"Took back the import of {files} at {taken.imported_at.astimezone(settings.zone.tz):%Y-%m-%d %H:%M %Z}."
        )
        restored = result.values_changed + result.values_added
        click.echo(f"Values: {result.values_removed:,} removed, {restored:,} restored.")
        click.echo("Runs that were made from it stay published. To replace one, run `egf-batch forecast` again.")


def _echo_counts(added: int, changed: int, removed: int) -> None:
    replaced = f", {removed:,} of single types replaced by their sum" if removed else ""
    way_back = " To take this back, run `egf-batch import --undo`." if changed or removed else ""
    click.echo(f"Values: {added:,} added, {changed:,} changed{replaced}.{way_back}")


def _echo_json(settings: "Settings", summary: "Fetched | Imported") -> None:
    print_json({"zone": settings.zone.name, **asdict(summary)})


def _echo_series(settings: "Settings", series: "Sequence[Content]") -> None:
    for content in series:
        first, last = (f"{t.astimezone(settings.zone.tz):%Y-%m-%d %H:%M %Z}" for t in (content.first, content.last))
        gaps = f"{content.missing:,} missing" if content.missing else "no gaps"
        click.echo(f"  {content.series:17} {first:21} to {last:21} {content.values:7,} quarter hours, {gaps}")


def _echo_whether_changed(settings: "Settings", changed: bool) -> None:
    history = f"history of {settings.zone.name} in {settings.store.address()}"
    click.echo(f"Updated the {history}." if changed else f"Nothing new: the {history} already had these values.")


COMMANDS = [fetch_command, import_command, export_command]

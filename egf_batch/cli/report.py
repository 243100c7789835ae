"""`egf-batch report`"""

from datetime import date, time
from pathlib import Path
from typing import TYPE_CHECKING

import click

import egf_batch as egf
from egf_batch.cli.options import CLOCK, DAY, PAGE_FILE, with_settings

if TYPE_CHECKING:
    from egf_batch.settings import Settings


@click.command("report", epilog="Example: egf-batch report --date 2024-06-15 --output report.html")
@click.option("--date", "day", type=DAY, help="The run that starts on this day. [the newest]")
@click.option("--issue-time", type=CLOCK, help="The edition issued at this German time. [the last]")
@click.option("--model-version", metavar="V", help="Show the loss curves of this version, or of `latest`, instead.")
@click.option("--output", type=PAGE_FILE, required=True, help="The .html file to write.")
@with_settings
def report_command(
    settings: "Settings", day: date | str | None, issue_time: time | None, model_version: str | None, output: Path
) -> None:
    """Write a published run, or a model version, as one page that works offline."""
    egf.make_report(output, date=day, issue_time=issue_time, model_version=model_version, settings=settings)
    click.echo(f"Wrote {click.format_filename(output)}.")


COMMANDS = [report_command]

"""`egf-batch report`"""

from datetime import date, time
from pathlib import Path
from typing import TYPE_CHECKING

import click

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
    settings: "Settings", day: date | None, issue_time: time | None, model_version: str | None, output: Path
) -> None:
    """Write a published run, or a model version, as one page that works offline."""
    if model_version is not None and (day or issue_time):
        raise click.UsageError("--model-version shows a version, not a run. Leave out --date and --issue-time.")
    from egf_batch.pipelines.output import write_page
    from egf_batch.pipelines.published import published_run
    from egf_batch.pipelines.report import version_report
    from egf_batch.report.run import run_page

    if model_version is None:
        write_page(run_page(published_run(settings, day, issue_time)), output)
    else:
        write_page(version_report(settings, model_version), output)
    click.echo(f"Wrote {click.format_filename(output)}.")


COMMANDS = [report_command]

"""The `egf-batch` command. Command modules import only click until they run, so `--help` is quick."""

import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from egf_batch import cli
from egf_batch.cli.tuning import tune_process
from egf_batch.grid.errors import EgfError
from egf_batch.runner import logs
from egf_batch.runner.termination import ending_on_sigterm


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        logs.start(ctx.params["log_format"])
        try:
            with ending_on_sigterm():
                return super().invoke(ctx)
        except EgfError as error:
            logs.expected(error)
            ctx.exit(error.exit_code)
        except click.UsageError as error:
            if not logs.as_json() or isinstance(error, click.exceptions.NoArgsIsHelpError):
                raise
            logs.failure(f"{error.format_message()} See `{(error.ctx or ctx).command_path} --help`.", error.exit_code)
            ctx.exit(error.exit_code)


def _commands() -> list[click.Command]:
    """A module of this package adds commands by listing them in its `COMMANDS`."""
    names = (module.name for module in pkgutil.iter_modules(cli.__path__) if module.name != "main")
    return [command for name in names for command in getattr(import_module(f"egf_batch.cli.{name}"), "COMMANDS", [])]


@click.group(cls=_Commands, commands=_commands(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="egf-batch")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    envvar="EGF_LOG_FORMAT",
    help="[EGF_LOG_FORMAT; text on a terminal, else json]",
)
def main(log_format: str | None) -> None:
    """Forecast a European zone's electricity mix for each quarter hour of the coming days."""
    sys.excepthook = lambda kind, bug, trace: logs.bug(bug)
    tune_process()

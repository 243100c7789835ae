"""The `egf-batch` command. Command modules import only click until they run, so `--help` is quick."""

import logging
import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from egf_batch import cli
from egf_batch.cpus import usable_cpus
from egf_batch.grid.errors import EgfError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EgfError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_code)


def _commands() -> list[click.Command]:
    """A module of this package adds commands by listing them in its `COMMANDS`."""
    names = (module.name for module in pkgutil.iter_modules(cli.__path__) if module.name != "main")
    return [command for name in names for command in getattr(import_module(f"egf_batch.cli.{name}"), "COMMANDS", [])]


@click.group(cls=_Commands, commands=_commands(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="egf-batch")
def main() -> None:
    """Forecast a European zone's electricity mix for each quarter hour of the coming days."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("egf_batch").setLevel(logging.INFO)
    # Read when the libraries load. Our matrices are too small for BLAS to gain from threads.
    os.environ.setdefault("POLARS_MAX_THREADS", str(usable_cpus()))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

"""The `egf-batch` command. Command modules import only click until they run, so `--help` is quick."""

import os
import pkgutil
import signal
import sys
import threading
from importlib import import_module
from types import FrameType
from typing import Any

import click

from egf_batch import cli
from egf_batch.cli import logs
from egf_batch.cpus import usable_cpus
from egf_batch.grid.errors import EgfError

_TERMINATED = 128 + signal.SIGTERM
_TIDY_UP_S = 3


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        logs.start(ctx.params["log_format"])
        try:
            return super().invoke(ctx)
        except EgfError as error:
            logs.failure(str(error), error.exit_code)
            ctx.exit(error.exit_code)
        except click.UsageError as error:
            if not logs.as_json() or isinstance(error, click.exceptions.NoArgsIsHelpError):
                raise
            logs.failure(f"{error.format_message()} See `{(error.ctx or ctx).command_path} --help`.", error.exit_code)
            ctx.exit(error.exit_code)
        except SystemExit as ending:
            if ending.code == _TERMINATED:
                logs.failure("Stopped by SIGTERM. The store is whole; run again to finish.", _TERMINATED)
            raise


def _terminate(number: int, frame: FrameType | None) -> None:
    """Unwind, so that a fetch keeps what has arrived, but wait for no server: every write is safe to cut off."""
    timer = threading.Timer(_TIDY_UP_S, os._exit, [_TERMINATED])
    timer.daemon = True
    timer.start()
    sys.exit(_TERMINATED)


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
@click.pass_context
def main(ctx: click.Context, log_format: str | None) -> None:
    """Forecast a European zone's electricity mix for each quarter hour of the coming days."""
    if threading.current_thread() is threading.main_thread():
        # A container's first process ignores a signal that it has no handler for.
        before = signal.signal(signal.SIGTERM, _terminate)
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
    sys.excepthook = lambda kind, bug, trace: logs.failure(f"This is a bug in egf-batch: {bug!r}", 1, bug)
    # Read when the libraries load. Our matrices are too small for BLAS to gain from threads.
    os.environ.setdefault("POLARS_MAX_THREADS", str(usable_cpus()))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

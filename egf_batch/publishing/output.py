"""The files that users ask for. One that fails half way leaves the file that was there."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.publishing.text import as_text


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path, local_to: Zone | None = None) -> None:
    """Write Parquet, CSV or JSON by the path's suffix. With `local_to`, a CSV also gets that zone's `time_local`."""
    with _replacing(path) as staged:
        match path.suffix.lower():
            case ".parquet":
                table.lazy().sink_parquet(staged)
            case ".csv":
                as_text(table.lazy(), local_to).sink_csv(staged)
            case ".json":
                as_text(table.lazy()).collect().write_json(staged)
            case _:
                raise InputError(f"Cannot tell the format of {path}. End its name in .parquet, .csv or .json.")


def write_page(page: str, path: Path) -> None:
    with _replacing(path) as staged:
        staged.write_bytes(page.encode())


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A path beside this one to write to, which takes its place once it is whole."""
    target = Path(os.path.realpath(path))  # a link stays a link
    staged = target.with_name(f".egf-{secrets.token_hex(4)}.part")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device has nothing to lose, and must stay one
            yield path
            return
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        staged.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, staged)
        yield staged
        with staged.open("rb+") as file:
            os.fsync(file.fileno())
        staged.replace(target)
    except (OSError, pl.exceptions.ComputeError) as error:
        if isinstance(error, pl.exceptions.ComputeError) and "os error" not in str(error):
            raise
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot write {path}: {cause}. Any file there is as it was. Make room, or name another."
        ) from error
    finally:
        with suppress(OSError):
            staged.unlink()

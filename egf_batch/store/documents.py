"""JSON and Parquet as they are stored, each with its format version."""

import io
import json
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import polars as pl

from egf_batch.grid.errors import InputError
from egf_batch.store.base import Store

FORMAT_VERSION = 1

Document = dict[str, Any]


class DamagedError(InputError):
    def __init__(self, address: str, cause: str, remedy: str = "Restore it from a backup.") -> None:
        super().__init__(f"{address} is damaged: {cause}. {remedy}")


def unique_id(moment: datetime) -> str:
    """A name that sorts by time and that no other writer picks."""
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"


def to_json(document: Mapping[str, object]) -> bytes:
    stamped = {"format_version": FORMAT_VERSION, **document}
    return json.dumps(stamped, indent=1, allow_nan=False, default=lambda moment: moment.isoformat()).encode() + b"\n"


def from_json(data: bytes, address: str) -> Document:
    try:
        document: Document = json.loads(data)
        newer = document["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedError(address, "it is not the JSON that egf-batch wrote") from error
    if newer:
        raise InputError(
            f"{address} has format version {document['format_version']}, and this egf-batch reads up to "
            f"{FORMAT_VERSION}. Upgrade egf-batch."
        )
    return document


def read_json(store: Store, key: str) -> Document | None:
    blob = store.get(key)
    return from_json(blob.data, store.address(key)) if blob else None


def to_parquet(table: pl.DataFrame, **metadata: str) -> bytes:
    buffer = io.BytesIO()
    table.write_parquet(buffer, metadata={"format_version": str(FORMAT_VERSION), **metadata})
    return buffer.getvalue()


def from_parquet(data: bytes, address: str) -> pl.DataFrame:
    try:
        return pl.read_parquet(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DamagedError(address, "it is not readable Parquet") from error


def parquet_note(data: bytes, name: str, address: str) -> Document:
    """A JSON document from a Parquet file's metadata, where it changes in the same write as the rows."""
    try:
        return from_json(pl.read_parquet_metadata(data)[name].encode(), address)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError, OSError) as error:
        raise DamagedError(address, "it is not the Parquet that egf-batch wrote") from error

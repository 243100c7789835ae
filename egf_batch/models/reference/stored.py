"""Opening what a family's training stored."""

import json
from typing import Any

from egf_batch.features.sequence import PLAIN, WITH_DRIVERS
from egf_batch.features.signature import Signature
from egf_batch.models.base import Files

# What each kind of family can be given.
SIGNATURES = {"history": Signature(), "plain": PLAIN, "with_drivers": WITH_DRIVERS}


def file_ending(files: Files, suffix: str) -> bytes:
    """A family has one file of a kind, under its own name, so that families can share a server."""
    (data,) = (data for name, data in files.items() if name.endswith(suffix))
    return data


def notes_of(files: Files, kind: str = "history") -> tuple[dict[str, Any], Signature]:
    notes: dict[str, Any] = json.loads(file_ending(files, ".json"))
    return notes, Signature.stored(notes, kind, SIGNATURES[kind])

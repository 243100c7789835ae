"""Opening what a family's training stored."""

import json
from typing import Any

from egf_batch.features.signature import check_inputs_version
from egf_batch.models.base import Files

# Like `FEATURES_VERSION`, for the inputs that this package builds.
INPUTS_VERSION = 1


def file_ending(files: Files, suffix: str) -> bytes:
    """A family has one file of a kind, under its own name, so that families can share a server."""
    (data,) = (data for name, data in files.items() if name.endswith(suffix))
    return data


def notes_of(files: Files) -> dict[str, Any]:
    notes: dict[str, Any] = json.loads(file_ending(files, ".json"))
    check_inputs_version(notes["inputs_version"], INPUTS_VERSION)
    return notes

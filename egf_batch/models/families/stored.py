"""Opening what a family's training stored."""

import json
from typing import Any

from egf_batch.grid.errors import InputError
from egf_batch.models.base import Files

# Stored models are bound to the inputs that this package builds: raise this whenever they change.
INPUTS_VERSION = 1


def file_ending(files: Files, suffix: str) -> bytes:
    """A family has one file of a kind, under its own name, so that families can share a server."""
    (data,) = (data for name, data in files.items() if name.endswith(suffix))
    return data


def notes_of(files: Files) -> dict[str, Any]:
    notes: dict[str, Any] = json.loads(file_ending(files, ".json"))
    if notes["inputs_version"] != INPUTS_VERSION:
        raise InputError(
            f"This {notes['model']} was trained by a release that built other inputs. "
            f"Run `egf-batch train --models {notes['model']}` again."
        )
    return notes

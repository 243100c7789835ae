"""What a model was trained on. It stores this, and is then given exactly that or is refused."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import LEVELS

# Models of the first release store no signature. This file has theirs, by kind of features.
_RELEASED = Path(__file__).with_name("released.json")


@dataclass(frozen=True)
class Signature:
    """Names, each in the order of the model's arrays."""

    targets: tuple[str, ...] = SERIES
    levels: tuple[float, ...] = LEVELS  # of its quantiles
    own: tuple[str, ...] = ()  # the features of one series
    shared: tuple[str, ...] = ()  # and those that are the same for all
    terms: tuple[str, ...] = ()  # of the fits behind them

    def to_notes(self) -> dict[str, Any]:
        return {"signature": asdict(self)}

    @staticmethod
    def stored(notes: Mapping[str, Any], kind: str, buildable: "Signature") -> "Signature":
        """The one in a model's notes, if this release can serve it."""
        if (parts := notes.get("signature")) is None:
            released = json.loads(_RELEASED.read_text())
            parts = released["all"] | released.get(kind, {})
        known = [part.name for part in fields(Signature)]
        signature = Signature(**{name: tuple(parts[name]) for name in known if name in parts})
        lacking = [
            str(item) for name in known for item in getattr(signature, name) if item not in getattr(buildable, name)
        ]
        lacking += [name for name in parts if name not in known]
        if lacking or signature.levels != buildable.levels:
            what = ", ".join(lacking[:5]) or "its quantile levels"
            raise InputError(
                f"Another release trained this model, and this one cannot give it {what}. Upgrade egf-batch, or run "
                "`egf-batch train` for a new version."
            )
        return signature

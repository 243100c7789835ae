"""What the starter sees and says on a frozen simulated grid.

`python -m tests.compatibility.stored_outputs` stores it anew. Do that only for a new starter: a difference under the
same one means that stored models get other inputs.
"""

import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from egf_batch.features import build
from egf_batch.features.batch import Batch
from egf_batch.features.inputs import Inputs
from egf_batch.grid.days import at_local
from egf_batch.grid.zones import find_zone
from egf_batch.history.view import Shortfall, Timeline
from egf_batch.models.base import finite_forecast
from egf_batch.registry.choice import open_version
from egf_batch.registry.versions import read_files, starter_version
from tests.support.grids import EVENING, MORNING

HISTORY = Path(__file__).with_name("simulated_history.parquet")
OUTPUTS = Path(__file__).with_name("simulated_outputs.npz")
ZONE = find_zone("DE-LU")
LEADS = 3
# The day and time of issue, and the drivers that are lacking. Holidays are near, and no clock change is.
ORIGINS = {
    "evening": (date(2024, 5, 28), EVENING, ()),
    "morning": (date(2024, 5, 28), MORNING, ()),
    "no onshore": (date(2024, 5, 30), EVENING, ("tso_wind_onshore",)),
    "no offshore": (date(2024, 5, 19), EVENING, ("tso_wind_offshore", "tso_load")),
    "no solar": (date(2024, 12, 21), EVENING, ("tso_solar",)),
    "no price": (date(2024, 12, 24), EVENING, ("price",)),
    "boxing day": (date(2024, 12, 26), EVENING, ()),
}


def view_of(history, day, clock, lacking):
    late = (("gas", 30),) if lacking else ()
    return (
        Timeline(history, ZONE, day, day).as_of(at_local(day, clock, ZONE)).lacking(Shortfall(frozenset(lacking), late))
    )


def outputs():
    """By view: each model's hourly medians in MW, and each feature weighted over its series, leads and hours."""
    starter, found = starter_version(ZONE), {}
    notes = json.loads(read_files(None, ZONE, starter, "lstm")["lstm.json"])
    features_of = build.FeatureBuilder(notes | {"learned_weather": True})  # which the starter itself does without
    predictors = {model: open_version(None, ZONE, starter, model) for model in starter.models}
    history = pl.read_parquet(HISTORY).cast({pl.Int32: pl.Float64})
    for name, origin in ORIGINS.items():
        inputs = Inputs(view_of(history, *origin), LEADS)
        for model, predict in predictors.items():
            levels = finite_forecast(predict, inputs)[inputs.reported]
            found[f"{name} {model}"] = levels[..., levels.shape[-1] // 2].reshape(-1, LEADS, 24, 4).mean(axis=-1)
        batch = Batch((inputs.of_targets(features_of.signature.targets),))
        _, built = features_of(batch)
        for part, values in {"own": built.own[0, batch.each[0].reported], "shared": built.shared[0]}.items():
            rows = values.reshape(-1, values.shape[-1])
            found[f"{name} {part}"] = np.cos(np.outer([0, 0.1, 1], np.arange(len(rows)))) @ rows / len(rows) ** 0.5
    return found


def differences(found):
    """The stored outputs that are not met, allowing for a processor that adds in another order."""
    with np.load(OUTPUTS) as stored:
        return [
            name
            for name, then in stored.items()
            if not (
                np.abs(found[name] - then).max() < 0.02
                if name.endswith(("own", "shared"))
                else (np.abs(found[name] - then).mean(axis=(1, 2)) <= 0.001 * then.mean(axis=(1, 2)) + 0.1).all()
            )
        ]


if __name__ == "__main__":
    np.savez_compressed(OUTPUTS, **{name: values.astype(np.float32) for name, values in outputs().items()})

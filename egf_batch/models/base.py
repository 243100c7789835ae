"""What a model is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats

# What training stores for one model, by file name.
Files = Mapping[str, bytes]

# A forecast in MW, [series, lead, slot, level]. The last axis has the seven `LEVELS`, or only the median for a model
# that leaves its intervals wholly to calibration. Series that are not `reported` may hold anything.
Predictor = Callable[[Inputs], Floats]


class NotRunError(Exception):
    """A backtest leaves this model out on this day, to save time. That is no failure."""


def finite_forecast(predict: Predictor, inputs: Inputs) -> Floats:
    levels = predict(inputs)
    if not np.isfinite(levels[inputs.reported]).all():
        raise ValueError("its forecast holds values that are not finite")
    return levels


@dataclass(frozen=True)
class Model:
    predict: Predictor
    version: str | None = None
    # Its errors on delivery days before this one are in-sample, and teach nothing about the next ones.
    unseen_from: date = date.min
    in_sample: bool = False  # its version's data reaches past the day of issue

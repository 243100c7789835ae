"""What a model is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from egf_batch.features.batch import Batch
from egf_batch.features.inputs import Inputs
from egf_batch.features.signature import Signature
from egf_batch.grid.arrays import Floats

# What training stores for one model, by file name.
Files = Mapping[str, bytes]

# A forecast in MW, [origin, series, lead, slot, level]. The last axis has the seven `LEVELS`, or only the median for a
# model that leaves its intervals wholly to calibration. Series that are not `reported` may hold anything.
Predictor = Callable[[Batch], Floats]


class NotRunError(Exception):
    """A backtest leaves this model out on this day, to save time. That is no failure."""


def one_by_one(predict: Callable[[Inputs], Floats]) -> Predictor:
    """For a model that gains nothing from a batch."""
    return lambda batch: batch.stack(predict)


def as_signed(signature: Signature, predict: Predictor) -> Predictor:
    """A stored model sees only the series that it was trained with. Of any other, its forecast is NaN."""

    def serve(batch: Batch) -> Floats:
        seen = batch.of_targets(signature.targets)
        levels = predict(seen)
        if not np.isfinite(levels[seen.stack(lambda inputs: inputs.reported)]).all():
            raise ValueError("its forecast holds values that are not finite")
        if seen is batch:
            return levels
        wide = np.full((len(levels), len(batch.targets), *levels.shape[2:]), np.nan, np.float32)
        wide[:, [batch.targets.index(name) for name in signature.targets]] = levels
        return wide

    return serve


def finite_forecast(predict: Predictor, inputs: Inputs) -> Floats:
    """[series, lead, slot, level] of one origin. A stored model raises if it is not finite."""
    return np.asarray(predict(Batch((inputs,)))[0])


@dataclass(frozen=True)
class Model:
    predict: Predictor
    version: str | None = None
    # Its errors on delivery days before this one are in-sample, and teach nothing about the next ones.
    unseen_from: date = date.min
    in_sample: bool = False  # its version's data reaches past the day of issue

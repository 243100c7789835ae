"""`bagged-ets`: the mean of ETS forecasts of bootstrapped copies of a series (Bergmeir et al. 2016)."""

import io
from dataclasses import dataclass

import numpy as np
import polars as pl

from egf_batch.features.inputs import Inputs
from egf_batch.features.window import HISTORY_HOURS, Window
from egf_batch.grid.arrays import Floats
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one
from egf_batch.models.reference.statespace import StateSpace, box_cox, from_box_cox
from egf_batch.models.reference.stored import file_ending, notes_of

SEASON_HOURS = 24
MEMBERS = 12
_BLOCK_HOURS = 2 * SEASON_HOURS


@dataclass(frozen=True)
class Ets:
    """ETS(A,Ad,A), or ETS(A,N,A) with no damping."""

    alpha: float = 0.5
    gamma: float = 0.1
    beta: float = 0.0
    damping: float = 0.0

    def state_space(self) -> StateSpace:
        """The state is the level, the trend, and the season from its newest hour back."""
        transition, (gain, observation) = np.zeros((2 + SEASON_HOURS,) * 2), np.zeros((2, 2 + SEASON_HOURS))
        transition[:2, :2] = [[1, self.damping], [0, self.damping]]
        transition[2:, 2:] = np.roll(np.eye(SEASON_HOURS), 1, axis=0)
        gain[:3] = self.alpha, self.beta, self.gamma
        observation[[0, 1, -1]] = 1, self.damping, 1
        return StateSpace(transition, gain, observation)


def bootstrapped(values: Floats, remainder: Floats, random: np.random.Generator) -> Floats:
    """[MEMBERS, hour]: the series itself, and copies whose remainder is put together from moving blocks."""
    starts = random.integers(len(values) - _BLOCK_HOURS + 1, size=(MEMBERS - 1, len(values) // _BLOCK_HOURS + 2, 1))
    drawn = (starts + np.arange(_BLOCK_HOURS)).reshape(MEMBERS - 1, -1)
    # A random part of the first block is cut off, so that blocks do not always meet at the same hours.
    kept = random.integers(_BLOCK_HOURS, size=(MEMBERS - 1, 1)) + np.arange(len(values))
    return np.concatenate([values[None], values - remainder + remainder[np.take_along_axis(drawn, kept, axis=1)]])


def load(files: Files) -> Predictor:
    notes, signature = notes_of(files)
    stored = notes["series"]
    # STL is linear, so what it leaves over is a stored matrix times the series.
    to_remainder = pl.read_parquet(io.BytesIO(file_ending(files, ".parquet"))).to_numpy().reshape(HISTORY_HOURS, -1)
    fits = [stored.get(name, {"power": 1, "members": [{}] * MEMBERS}) for name in signature.targets]
    members = [[Ets(**member).state_space() for member in fit["members"]] for fit in fits]

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        random, path_mw = window.random(), np.zeros((len(signature.targets), window.horizon, 1))
        values = np.stack([box_cox(mw, fit["power"]) for mw, fit in zip(window.history_mw, fits, strict=True)])
        remainders = values.astype(np.float32) @ to_remainder
        for row in np.flatnonzero(inputs.reported):
            copies = zip(members[row], bootstrapped(values[row], remainders[row], random), strict=True)
            paths = np.stack([space.forecast(space.last_state(copy), window.horizon) for space, copy in copies])
            path_mw[row, :, 0] = from_box_cox(paths, fits[row]["power"], window.history_mw[row]).mean(axis=0)
        return window.forecast(path_mw)

    return as_signed(signature, one_by_one(predict))

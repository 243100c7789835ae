"""`tbats`: Box-Cox, a damped trend, trigonometric daily and weekly seasons, and ARMA errors (De Livera et al. 2011)."""

from dataclasses import dataclass

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.features.window import Window
from egf_batch.grid.arrays import Floats
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one
from egf_batch.models.reference.statespace import StateSpace, box_cox, from_box_cox
from egf_batch.models.reference.stored import notes_of

PERIODS_HOURS = (24, 168)


@dataclass(frozen=True)
class Tbats:
    power: float  # of Box-Cox
    harmonics: list[int]  # by period
    alpha: float
    gammas: list[float]  # two by period
    trend: list[float]  # beta and the damping, or nothing
    ar: list[float]
    ma: list[float]

    def state_space(self) -> StateSpace:
        """The state is the level, any trend, two terms a harmonic, the ARMA process's last values, and last errors."""
        arma = [*self.ar, *self.ma]
        first_arma = 1 + bool(self.trend) + 2 * sum(self.harmonics)
        transition, (gain, observation) = np.zeros((first_arma + len(arma),) * 2), np.zeros((2, first_arma + len(arma)))
        transition[0, 0], gain[0], observation[0] = 1, self.alpha, 1
        if self.trend:
            gain[1] = self.trend[0]
            transition[:2, 1] = observation[1] = self.trend[1]
        row = 1 + bool(self.trend)
        for season, (period, count) in enumerate(zip(PERIODS_HOURS, self.harmonics, strict=True)):
            for angle in 2 * np.pi * np.arange(1, count + 1) / period:
                pair = slice(row, row + 2)
                transition[pair, pair] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
                gain[pair], observation[row] = self.gammas[2 * season : 2 * season + 2], 1
                row += 2
        if self.ar:
            gain[first_arma] = 1
        # So far, each gain answers the whole ARMA process, of which a part is known an hour before.
        transition[:, first_arma:] = np.outer(gain, arma)
        observation[first_arma:] = arma
        for start, count in ((first_arma, len(self.ar)), (first_arma + len(self.ar), len(self.ma))):
            gain[start : start + min(count, 1)] = 1
            for lag in range(start + 1, start + count):
                transition[lag, lag - 1] = 1
        return StateSpace(transition, gain, observation)


# Where the search starts, and what serves a series that training never saw.
PLAIN = Tbats(power=1, harmonics=[6, 3], alpha=0.02, gammas=[0, 0, 0, 0], trend=[], ar=[0.9], ma=[])


def load(files: Files) -> Predictor:
    notes, signature = notes_of(files)
    stored = notes["series"]
    fits = [Tbats(**stored[name]) if name in stored else PLAIN for name in signature.targets]
    spaces = [fit.state_space() for fit in fits]

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        path_mw = np.zeros((len(signature.targets), window.horizon, 1))
        for row in np.flatnonzero(inputs.reported):
            history_mw, power, space = window.history_mw[row], fits[row].power, spaces[row]
            path = space.forecast(space.last_state(box_cox(history_mw, power)), window.horizon)
            path_mw[row, :, 0] = from_box_cox(path, power, history_mw)
        return window.forecast(path_mw)

    return as_signed(signature, one_by_one(predict))

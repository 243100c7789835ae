"""Linear innovations state space models (Hyndman et al. 2008), as which TBATS and additive ETS can both be written:

    value[t] = observation @ state[t - 1] + error[t]
    state[t] = transition @ state[t - 1] + gain * error[t]

All of it is linear in the values, so filtering is a few matrix products instead of a loop over hours.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from egf_batch.features.window import HISTORY_HOURS
from egf_batch.grid.arrays import Floats

_BOX_COX_SHIFT = 0.1  # of the mean, so that a series may touch zero
_CEILING = 1.5  # of the highest value seen: a trend in logarithms must not run away


@dataclass(frozen=True)
class StateSpace:
    transition: Floats
    gain: Floats
    observation: Floats

    @cached_property
    def discount(self) -> Floats:
        """The transition once values stand in for errors."""
        return self.transition - np.outer(self.gain, self.observation)

    @property
    def forecastable(self) -> bool:
        """Whether no hour counts the more the older it is. The usual limits on the gains do not ensure that."""
        return bool(np.abs(np.linalg.eigvals(self.discount)).max() <= 1 + 1e-4)

    def errors(self, values: Floats) -> Floats:
        """[..., HISTORY_HOURS]: the errors one hour ahead, from the first state that makes them least."""
        return self._filtered(values)[0]

    def last_state(self, values: Floats) -> Floats:
        """[..., HISTORY_HOURS] to [..., state]"""
        fading, lasting = self._memory
        state: Floats = values @ fading + self._filtered(values)[1] @ lasting
        return state

    def forecast(self, state: Floats, hours: int) -> Floats:
        return state @ _powers(self.observation, self.transition, hours).T

    def _filtered(self, values: Floats) -> tuple[Floats, Floats]:
        # The first state follows by regression (De Livera et al. 2011).
        effects, solver, response = self._filter
        size = 2 * HISTORY_HOURS
        unseeded = values - np.fft.irfft(np.fft.rfft(values, size) * response, size)[..., :HISTORY_HOURS]
        first = unseeded @ effects @ solver
        return unseeded - first @ effects.T, first

    @cached_property
    def _filter(self) -> tuple[Floats, Floats, np.ndarray]:
        effects = _powers(self.observation, self.discount, HISTORY_HOURS)
        gram = effects.T @ effects
        # Some directions of a state cannot be seen, such as a level against the mean of a season.
        solver = np.linalg.inv(gram + 1e-9 * np.trace(gram) * np.eye(len(gram)))
        return effects, solver, np.fft.rfft(np.concatenate([[0], effects[:-1] @ self.gain]), 2 * HISTORY_HOURS)

    @cached_property
    def _memory(self) -> tuple[Floats, Floats]:
        fading = _powers(self.gain, self.discount.T, HISTORY_HOURS)[::-1].copy()
        return fading, np.linalg.matrix_power(self.discount, HISTORY_HOURS).T


def _powers(row: Floats, matrix: Floats, count: int) -> Floats:
    """[count, state]: row, row @ matrix, row @ matrix @ matrix and so on, by doubling."""
    rows = row[None]
    while len(rows) < count:
        rows, matrix = np.concatenate([rows, rows[: count - len(rows)] @ matrix]), matrix @ matrix
    return rows


def relative(history_mw: Floats) -> Floats:
    """[..., hour] in units of its mean, and above zero: what Box-Cox is applied to."""
    scaled: Floats = history_mw.astype(np.float64) / (history_mw.mean(axis=-1, keepdims=True) + 1) + _BOX_COX_SHIFT
    return scaled


def box_cox(history_mw: Floats, power: float) -> Floats:
    return (relative(history_mw) ** power - 1) / power if power else np.log(relative(history_mw))


def from_box_cox(values: Floats, power: float, history_mw: Floats) -> Floats:
    """Back to MW, for the one series that `history_mw` holds."""
    scaled = np.maximum(1 + power * values, 0) ** (1 / power) if power else np.exp(np.minimum(values, 20))
    return np.asarray(np.clip((scaled - _BOX_COX_SHIFT) * (history_mw.mean() + 1), 0, _CEILING * history_mw.max()))

"""Training `lstm-block`: the classic LSTM, with a linear layer that gives the whole horizon at once."""

from torch import Tensor

from egf_batch.grid.quantities import SERIES
from egf_batch.history.view import MAX_LEAD_DAYS
from egf_batch.models.base import Files
from egf_batch.models.reference.classic.train import Classic, train_classic
from egf_batch.models.reference.layers import State, lstm_step
from egf_batch.training.job import Job

_DAYS = MAX_LEAD_DAYS + 1  # and the rest of today


class Network(Classic):
    def __init__(self, calendar_terms: int, highest_mw: float) -> None:
        super().__init__(calendar_terms, highest_mw, hours_at_once=24 * _DAYS)

    def continued(self, past: Tensor, calendar: Tensor, state: State) -> Tensor:
        hidden, _ = lstm_step(self.lstm, self.step_inputs(past[:, -1], past[:, -24], calendar[:, 0]), state)
        return (past[:, -24:].repeat(1, _DAYS, 1) + self.change(hidden).reshape(-1, 24 * _DAYS, len(SERIES))).relu()


def train(job: Job) -> Files:
    return train_classic(job, "lstm-block", Network, 24 * _DAYS)

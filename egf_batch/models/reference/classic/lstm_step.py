"""Training `lstm-step`: the classic LSTM that gives one hour, rolled forward on its own output.

Trained on single steps, it never meets its own errors, and diverges. So the loss is taken over whole roll-outs.
"""

import torch
from torch import Tensor

from egf_batch.models.base import Files
from egf_batch.models.reference.classic.train import Classic, train_classic
from egf_batch.models.reference.layers import State, lstm_step
from egf_batch.training.job import Job

_ROLLED_HOURS = 48


class Network(Classic):
    def __init__(self, calendar_terms: int, highest_mw: float) -> None:
        super().__init__(calendar_terms, highest_mw, hours_at_once=1)

    def continued(self, past: Tensor, calendar: Tensor, state: State) -> Tensor:
        path = [past[:, hour] for hour in range(-24, 0)]
        for hour in range(_ROLLED_HOURS):
            state = lstm_step(self.lstm, self.step_inputs(path[-1], path[-24], calendar[:, hour]), state)
            path.append((path[-24] + self.change(state[0])).clamp(0, 2))
        return torch.stack(path[24:], dim=1)


def train(job: Job) -> Files:
    return train_classic(job, "lstm-step", Network, _ROLLED_HOURS)

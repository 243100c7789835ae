"""Training `seq2seq`: an LSTM encoder, and a decoder that goes hour by hour on its own last median."""

import torch
from torch import Tensor, nn

from egf_batch.models.base import Files
from egf_batch.models.reference.direct.train import Direct, train_direct
from egf_batch.models.reference.layers import Head, encoded, lstm_step, squashed
from egf_batch.training.job import Job
from egf_batch.training.loop import quantiles

_WIDTH = 48


class Network(Direct):
    def __init__(self, own_features: int, shared_features: int) -> None:
        super().__init__(own_features, shared_features, _WIDTH)
        self.encoder = nn.LSTM(_WIDTH, _WIDTH, batch_first=True)
        self.decoder = nn.LSTM(_WIDTH + 1, _WIDTH, batch_first=True)
        self.median = nn.Linear(_WIDTH, 1)
        self.head = Head(2 * _WIDTH)

    def decode(self, context: Tensor, known: Tensor, day: Tensor, own: Tensor) -> Tensor:
        state = encoded(self.encoder, context)
        # The head's part needs no loop, so each step feeds on the part of the median that the state gives.
        states, medians = [], [self.median(state[0])]
        for hour in torch.split(day, 1, dim=1):
            state = lstm_step(self.decoder, torch.cat([hour[:, 0], squashed(medians[-1])], dim=-1), state)
            states.append(state[0])
            medians.append(self.median(state[0]))
        shift, gaps = self.head(torch.cat([torch.stack(states, dim=1), day], dim=-1), own)
        return quantiles(torch.stack(medians[1:], dim=1) + shift, gaps)


def train(job: Job) -> Files:
    return train_direct(job, "seq2seq", Network, epochs=12)

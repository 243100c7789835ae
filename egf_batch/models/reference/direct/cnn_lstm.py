"""Training `cnn-lstm`: convolutions and an LSTM side by side, fused (Tian et al. 2018, doi:10.3390/en11123493)."""

import torch
from torch import Tensor, nn

from egf_batch.models.base import Files
from egf_batch.models.reference.direct.train import Direct, train_direct
from egf_batch.models.reference.layers import Head
from egf_batch.training.job import Job
from egf_batch.training.loop import quantiles

_WIDTH = 48
_DILATIONS = (1, 3, 9)  # together they reach 13 hours to each side


class Network(Direct):
    def __init__(self, own_features: int, shared_features: int) -> None:
        super().__init__(own_features, shared_features, _WIDTH)
        self.convolutions = nn.ModuleList(nn.Conv1d(_WIDTH, _WIDTH, 3, padding=d, dilation=d) for d in _DILATIONS)
        self.lstm = nn.LSTM(_WIDTH, _WIDTH, batch_first=True)
        self.fusion = nn.Sequential(nn.Linear(2 * _WIDTH, _WIDTH), nn.SiLU())
        self.head = Head(_WIDTH)

    def decode(self, context: Tensor, known: Tensor, day: Tensor, own: Tensor) -> Tensor:
        hours = torch.cat([context, day], dim=1)
        local = hours[:, -24 - sum(_DILATIONS) :].transpose(1, 2)
        for convolution in self.convolutions:
            local = local + convolution(local).relu()
        branches = [local[..., -24:].transpose(1, 2), self.lstm(hours)[0][:, -24:]]
        return quantiles(*self.head(self.fusion(torch.cat(branches, dim=-1)), own))


def train(job: Job) -> Files:
    return train_direct(job, "cnn-lstm", Network, epochs=12)

"""Training `transformer`: an encoder over the context and a decoder over the delivery day (Vaswani et al. 2017)."""

import torch
from torch import Tensor, nn

from egf_batch.features.sequence import CONTEXT_HOURS
from egf_batch.models.base import Files
from egf_batch.models.reference.direct.train import Direct, train_direct
from egf_batch.models.reference.layers import Head
from egf_batch.training.job import Job
from egf_batch.training.loop import quantiles

_WIDTH = 32
_HEADS = 2


class Network(Direct):
    def __init__(self, own_features: int, shared_features: int) -> None:
        super().__init__(own_features, shared_features, _WIDTH)
        self.encoder, self.decoder = (
            layer(_WIDTH, _HEADS, 2 * _WIDTH, dropout=0, batch_first=True, norm_first=True)
            for layer in (nn.TransformerEncoderLayer, nn.TransformerDecoderLayer)
        )
        self.head = Head(_WIDTH)
        angles = torch.arange(CONTEXT_HOURS + 24)[:, None] * 200 ** -torch.linspace(0, 1, _WIDTH // 2)
        self.positions = 0.3 * torch.cat([angles.sin(), angles.cos()], dim=-1)
        self.later_hours = torch.ones(24, 24).triu(1) > 0

    def decode(self, context: Tensor, known: Tensor, day: Tensor, own: Tensor) -> Tensor:
        # Attention skips hours that were not measured, but for the last: it needs one to look at.
        holes = (known == 0) & (torch.arange(CONTEXT_HOURS) < CONTEXT_HOURS - 1)
        memory = self.encoder(context + self.positions[:CONTEXT_HOURS], src_key_padding_mask=holes)
        hours = self.decoder(
            day + self.positions[CONTEXT_HOURS:], memory, tgt_mask=self.later_hours, memory_key_padding_mask=holes
        )
        return quantiles(*self.head(hours, own))


def train(job: Job) -> Files:
    return train_direct(job, "transformer", Network, epochs=12)

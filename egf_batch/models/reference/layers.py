"""Parts that several networks have in common."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from egf_batch.features.sequence import COMPARISONS, WITH_DRIVERS
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import LEVELS

ERROR_INFLATION = WITH_DRIVERS.own.index("error_inflation")
State = tuple[Tensor, Tensor]


class Embedding(nn.Module):
    """Each hour's value and covariates as one vector, read in a way that depends on the series."""

    def __init__(self, own_features: int, shared_features: int, width: int) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(own_features + 2, width), nn.Linear(shared_features, width)
        self.traits = nn.Embedding(len(SERIES), 3 * width)
        nn.init.zeros_(self.traits.weight)  # so a series that training never saw is read in the common way

    def forward(self, values: Tensor, known: Tensor, own: Tensor, shared: Tensor, series: Tensor) -> Tensor:
        own_gain, shared_gain, bias = self.traits(series)[:, None].split(self.own.out_features, dim=-1)
        own = torch.cat([squashed(values)[..., None], known[..., None], own], dim=-1)
        return silu(self.own(own) * (1 + own_gain) + self.shared(shared) * (1 + shared_gain) + bias)


class Head(nn.Module):
    """From a hidden vector to a centre, which may lean on the simple forecasts among the inputs, and some sizes."""

    def __init__(self, width: int, sizes: int = len(LEVELS) - 1) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1 + len(COMPARISONS) + sizes)
        for zeroed in self.linear.parameters():
            nn.init.zeros_(zeroed)  # so that training starts from the anchor

    def forward(self, hidden: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
        output, inflation = self.linear(hidden), own[..., ERROR_INFLATION, None].exp()
        leaning = (output[..., 1 : 1 + len(COMPARISONS)] * own[..., : len(COMPARISONS)]).sum(dim=-1, keepdim=True)
        return (output[..., :1] + 0.3 * leaning) * inflation, softplus(output[..., 1 + len(COMPARISONS) :]) * inflation


def squashed(values: Tensor) -> Tensor:
    return 4 * torch.tanh(values / 4)


def lstm_step(lstm: nn.LSTM, step: Tensor, state: State) -> State:
    """One step on [sample, feature], several times quicker than calling the layer on a sequence of one."""
    hidden, cell = torch.lstm_cell(step, state, *(getattr(lstm, name) for name, _ in lstm.named_parameters()))
    return hidden, cell


def encoded(lstm: nn.LSTM, steps: Tensor) -> State:
    """The state after [sample, step, feature]."""
    hidden, cell = lstm(steps)[1]
    return hidden[0], cell[0]

"""Training `deepar` (Salinas et al. 2020): the likelihood of each hour, given the true hours before it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from egf_batch.features.sequence import CONTEXT_HOURS, with_drivers
from egf_batch.models.base import Files
from egf_batch.models.reference.deepar.predict import FREEDOM
from egf_batch.models.reference.direct.train import fit_driven
from egf_batch.models.reference.fitting import notes_file
from egf_batch.models.reference.layers import Embedding, Head, lstm_step
from egf_batch.models.reference.loader import load_lessons
from egf_batch.training.export import to_onnx
from egf_batch.training.job import Job
from egf_batch.training.loop import dropped

_WIDTH = 48
_LEARNED_HOURS = 40  # from a morning to the end of tomorrow
_LEAST_SCALE = 0.05  # or solar's nights would be all that the likelihood cares about


class Network(nn.Module):
    def __init__(self, own_features: int, shared_features: int) -> None:
        super().__init__()
        self.embedding = Embedding(own_features, shared_features, _WIDTH)
        self.lstm = nn.LSTM(_WIDTH, _WIDTH, batch_first=True)
        self.hidden = nn.Linear(2 * _WIDTH, _WIDTH)
        self.head, self.memory = Head(_WIDTH, sizes=1), nn.Linear(_WIDTH, 1)

    def distribution(self, states: Tensor, hours: Tensor, previous: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
        """Location and scale. Less than all of the previous value carries over, so no path can run away."""
        hidden = silu(self.hidden(torch.cat([states, hours], dim=-1)))
        shift, scale = self.head(hidden, own)
        return (shift + torch.sigmoid(self.memory(hidden) + 2) * previous[..., None]), scale + _LEAST_SCALE

    def forward(
        self, previous: Tensor, known: Tensor, own: Tensor, shared: Tensor, series: Tensor, state: Tensor
    ) -> Tensor:
        """One hour, as it is served: the location, the scale and the new state, side by side."""
        hour = self.embedding(previous[:, None], known[:, None], own[:, None], shared[:, None], series)[:, 0]
        hidden, cell = lstm_step(self.lstm, hour, (state[:, :_WIDTH], state[:, _WIDTH:]))
        return torch.cat([*self.distribution(hidden, hour, previous, own), hidden, cell], dim=-1)


def train(job: Job) -> Files:
    data, ahead = load_lessons(job, with_drivers), slice(-_LEARNED_HOURS, None)

    def losses(network: nn.Module, lessons: Tensor, series: Tensor, noise: torch.Generator | None) -> Tensor:
        assert isinstance(network, Network)
        # For a later day, the hours between the context and that day's run-up are skipped.
        start = (data.day_step[lessons, None] + 24 - _LEARNED_HOURS).clamp(min=CONTEXT_HOURS)
        context = torch.arange(1, CONTEXT_HOURS).expand(len(lessons), -1)
        steps = torch.cat([context, start + torch.arange(_LEARNED_HOURS)], dim=1)
        (values, own, shared), before = data.take(lessons, steps, series), data.take(lessons, steps - 1, series)[0]
        previous, known = before.nan_to_num(), before.isfinite().float()
        hours = network.embedding(previous, known, own, dropped(shared, 0.05, noise), series)
        states = network.lstm(hours)[0]
        location, scale = network.distribution(*(part[:, ahead] for part in (states, hours, previous, own)))
        outcome = values[:, ahead, None]
        surprise = (
            scale.log() + (FREEDOM + 1) / 2 * (((outcome.nan_to_num() - location) / scale) ** 2 / FREEDOM).log1p()
        )
        return (surprise * outcome.isfinite()).mean(dim=(1, 2))

    fitted = fit_driven(job, "deepar", data, data.running, Network, losses, epochs=16)
    lessons, series = fitted.examples
    values, own, shared = (part[:, 0] for part in data.take(lessons, torch.tensor([CONTEXT_HOURS]), series))
    examples = {"previous": values.nan_to_num(), "known": values.isfinite().float(), "own": own, "shared": shared}
    examples |= {"series": series, "state": torch.linspace(-1, 1, 2 * _WIDTH).expand(len(series), -1).contiguous()}
    notes = {"state_size": 2 * _WIDTH, "curves": fitted.curves}
    return {"deepar.onnx": to_onnx(fitted.network, examples), **notes_file("deepar", notes, "with_drivers")}

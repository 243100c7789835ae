"""What the networks that take the drivers share: one network serves all series, and a sample is one of them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from egf_batch.features.sequence import CONTEXT_HOURS, with_drivers
from egf_batch.models.base import Files
from egf_batch.models.reference.fitting import notes_file
from egf_batch.models.reference.layers import ERROR_INFLATION, Embedding
from egf_batch.models.reference.loader import Lessons, load_lessons
from egf_batch.training.export import to_onnx
from egf_batch.training.job import Job
from egf_batch.training.loop import Curves, Recipe, Task, dropped, fit_networks, pinball

_SAMPLES_PER_DAY_AND_EPOCH = 10
_MIN_SAMPLES_PER_EPOCH = 2048  # or a short history would give too few steps to learn anything

# From a network, the lessons and series of some samples, and any noise, to the loss of each sample.
Losses = Callable[[nn.Module, Tensor, Tensor, torch.Generator | None], Tensor]


@dataclass(frozen=True)
class Fitted:
    network: nn.Module
    curves: list[Curves]
    examples: tuple[Tensor, Tensor]  # lessons and series, to check an export on


def fit_driven(
    job: Job,
    name: str,
    data: Lessons,
    chosen: Tensor,
    make: Callable[[int, int], nn.Module],
    losses: Losses,
    epochs: int,
) -> Fitted:
    """Fit on the `chosen` [lesson, series]. `make` gets the numbers of own and of shared features."""
    lessons, series = torch.where(chosen)
    # An error counts by its megawatts: half of that through how often a sample is drawn, half through its weight.
    importance = (data.unit_mw[chosen] / data.unit_mw[chosen].mean()).sqrt()
    odds, stopping = data.split(lessons, importance, job.stopping_from, reach_days=1)

    def loss(network: nn.Module, rows: Tensor, noise: torch.Generator | None) -> Tensor:
        weights = importance[rows] ** (2 if noise is None else 1)
        return (losses(network, lessons[rows], series[rows], noise) * weights).mean()

    task = Task(lambda: make(data.own.shape[-1], data.shared.shape[-1]), loss, odds, stopping)
    samples = max(_SAMPLES_PER_DAY_AND_EPOCH * (job.stopping_from - job.first).days, _MIN_SAMPLES_PER_EPOCH)
    recipe = Recipe(max(round(epochs * job.effort), 1), samples, batch_size=64, learning_rate=5e-3, weight_decay=0.1)
    (network,), curves = fit_networks(task, recipe, job.seed, f"Training {name}")
    return Fitted(network, curves, (lessons[stopping[:64]], series[stopping[:64]]))


class Direct(nn.Module):
    """A network from the context and one delivery day to that day's quantiles. A subclass gives `decode`."""

    def __init__(self, own_features: int, shared_features: int, width: int) -> None:
        super().__init__()
        self.embedding = Embedding(own_features, shared_features, width)

    def forward(self, past: Tensor, known: Tensor, own: Tensor, shared: Tensor, series: Tensor) -> Tensor:
        hours = self.embedding(pad(past, (0, 24)), pad(known, (0, 24)), own, shared, series)
        return self.decode(hours[:, :CONTEXT_HOURS], known, hours[:, CONTEXT_HOURS:], own[:, CONTEXT_HOURS:])

    def decode(self, context: Tensor, known: Tensor, day: Tensor, own: Tensor) -> Tensor:
        """[sample, 24, level] from embedded hours, which of the context's were measured, and the day's `own`."""
        raise NotImplementedError


def train_direct(job: Job, name: str, architecture: Callable[[int, int], Direct], epochs: int) -> Files:
    data = load_lessons(job, with_drivers)

    def inputs(lessons: Tensor, series: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        context = torch.arange(CONTEXT_HOURS).expand(len(lessons), -1)
        steps = torch.cat([context, data.day_step[lessons, None] + torch.arange(24)], dim=1)
        values, own, shared = data.take(lessons, steps, series)
        past, outcome = values[:, :CONTEXT_HOURS], values[:, CONTEXT_HOURS:]
        given = {"past": past.nan_to_num(), "known": past.isfinite().float(), "own": own, "shared": shared}
        return given | {"series": series}, outcome

    def losses(network: nn.Module, lessons: Tensor, series: Tensor, noise: torch.Generator | None) -> Tensor:
        given, outcome = inputs(lessons, series)
        given["shared"] = dropped(given["shared"], 0.1, noise)
        # Days without a wind forecast have errors so large that they would drown the others.
        return (pinball(network(**given), outcome) * (-given["own"][:, CONTEXT_HOURS:, ERROR_INFLATION]).exp()).mean(
            dim=1
        )

    fitted = fit_driven(job, name, data, data.running, architecture, losses, epochs)
    graph = to_onnx(fitted.network, inputs(*fitted.examples)[0])
    return {f"{name}.onnx": graph, **notes_file(name, {"curves": fitted.curves}, "with_drivers")}

"""What `lstm-step` and `lstm-block` share: the network, the scaler, and the split in time."""

from collections.abc import Callable
from datetime import date

import torch
from torch import Tensor, nn

from egf_batch.features.sequence import CONTEXT_HOURS, plain
from egf_batch.grid.quantities import SERIES
from egf_batch.models.base import Files
from egf_batch.models.reference.fitting import notes_file
from egf_batch.models.reference.layers import State, encoded
from egf_batch.models.reference.loader import load_lessons
from egf_batch.training.export import to_onnx
from egf_batch.training.job import Job
from egf_batch.training.loop import Recipe, Task, fit_networks

_HIDDEN = 16
_EPOCHS = 20
_PASSES = 3  # over the views, in one epoch
_MIN_SAMPLES_PER_EPOCH = 2048
_TRUSTS = (0.0, 0.25, 0.5, 0.75, 1.0)


class Classic(nn.Module):
    """One LSTM layer, its last hidden state, one linear layer and tanh, between one min-max scaler and its inverse.

    What comes out is each series' change since the same hour a day before. A subclass gives `continued`.
    """

    def __init__(self, calendar_terms: int, highest_mw: float, hours_at_once: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(2 * len(SERIES) + calendar_terms, _HIDDEN, batch_first=True)
        self.linear = nn.Linear(_HIDDEN, hours_at_once * len(SERIES))
        for zeroed in self.linear.parameters():
            nn.init.zeros_(zeroed)  # so that training starts from persistence
        self.highest_mw = highest_mw  # the scaler's minimum is zero
        self.trust = 1.0  # how much of the predicted change is applied

    def forward(self, past_mw: Tensor, calendar: Tensor) -> Tensor:
        """[sample, series, CONTEXT_HOURS] and [sample, step, term] to [sample, series, hour] in MW."""
        past = past_mw.transpose(1, 2) / self.highest_mw
        hours = self.step_inputs(past[:, 23:-1], past[:, :-24], calendar[:, 24:CONTEXT_HOURS])
        future = self.continued(past, calendar[:, CONTEXT_HOURS:], encoded(self.lstm, hours))
        return future.transpose(1, 2) * self.highest_mw

    def step_inputs(self, hour_before: Tensor, day_before: Tensor, calendar: Tensor) -> Tensor:
        # Most series use a tenth of a shared scale, which is too little to move a gate.
        return torch.cat([4 * hour_before, 4 * day_before, calendar], dim=-1)

    def change(self, hidden: Tensor) -> Tensor:
        return self.trust * torch.tanh(0.1 * self.linear(hidden))

    def continued(self, past: Tensor, calendar: Tensor, state: State) -> Tensor:
        raise NotImplementedError


def train_classic(job: Job, name: str, architecture: Callable[[int, float], Classic], hours: int) -> Files:
    """Fit on the first 60 % of the days, stop on the next 20 %, and test on the rest."""
    data = load_lessons(job, plain)
    lessons = torch.where(data.tomorrow & data.running.any(dim=1))[0]
    days = sorted(set(data.day[lessons].tolist()))
    stopping_from, test_from = (days[int(share * len(days))] for share in (0.6, 0.8))
    odds, later = data.split(lessons, torch.ones(len(lessons)), date.fromordinal(stopping_from))
    stopping, test = later[data.day[lessons[later]] < test_from], later[data.day[lessons[later]] >= test_from]
    steps = torch.arange(CONTEXT_HOURS + hours)
    maxima_mw = data.take(lessons[odds > 0], steps[:CONTEXT_HOURS])[0].amax(dim=(0, 1))
    highest_mw, learned = float(maxima_mw.max()) + 1, maxima_mw > 0
    # Tomorrow counts most, and is what every view has.
    weights = 0.5 ** (torch.arange(hours) / 48)

    def inputs(rows: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        lesson = lessons[rows]
        values, _, calendar = data.take(lesson, steps)
        # An outcome must not reach from one part of the split into the next.
        day = data.day[lesson, None]
        border = torch.where(day < stopping_from, stopping_from, torch.where(day < test_from, test_from, 10**7))
        beyond = day + (steps - data.day_step[lesson, None]) // 24 >= border
        values = (values * learned).masked_fill(beyond[..., None], torch.nan).transpose(1, 2)
        return {"past_mw": values[..., :CONTEXT_HOURS], "calendar": calendar}, values[..., CONTEXT_HOURS:]

    def loss(network: nn.Module, rows: Tensor, noise: torch.Generator | None) -> Tensor:
        given, outcome_mw = inputs(rows)
        counted = outcome_mw.isfinite() * learned[:, None] * weights
        misses: Tensor = (network(**given) - outcome_mw.nan_to_num()).abs()
        return (misses * counted).sum() / counted.sum().clamp(min=1) / highest_mw

    samples = max(_PASSES * int((odds > 0).sum()), _MIN_SAMPLES_PER_EPOCH)
    recipe = Recipe(max(round(_EPOCHS * job.effort), 1), samples, learning_rate=1e-2, weight_decay=0.05)
    task = Task(lambda: architecture(data.shared.shape[-1], highest_mw), loss, odds, stopping)
    (network,), curves = fit_networks(task, recipe, job.seed, f"Training {name}")
    assert isinstance(network, Classic)

    @torch.no_grad()
    def judged(trust: float, rows: Tensor) -> float:
        network.trust = trust
        return loss(network, rows, None).item()

    # From a short history, the network learns one season's habits. The stopping days say how far they carry.
    trust = min(_TRUSTS, key=lambda trust: judged(trust, stopping))
    notes = {
        "hours": hours,
        "series": [series for series, seen in zip(SERIES, learned, strict=True) if seen],
        "scaler_mw": [0, highest_mw],
        "trust": trust,
        "curves": curves,
        "test_loss": judged(trust, test),
    }
    network.trust = trust
    return {f"{name}.onnx": to_onnx(network, inputs(test[:64])[0]), **notes_file(name, notes, "plain")}

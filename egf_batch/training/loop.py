"""The one training loop of all networks."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Lock

import torch
from torch import Tensor, nn

from egf_batch.cpus import in_threads, usable_cpus
from egf_batch.grid.tables import LEVELS, MEDIAN
from egf_batch.progress import progress

Curves = dict[str, list[float] | int]

# A few weeks judge a network only roughly, so a later epoch is preferred unless it is worse by this much.
_TOLERANCE = 0.03
_WARM_UP_STEPS = 50


@dataclass(frozen=True)
class Recipe:
    epochs: int
    samples_per_epoch: int
    seeds: int = 1
    batch_size: int = 128
    learning_rate: float = 4e-3
    weight_decay: float = 0.5
    patience: int = 10  # epochs


@dataclass(frozen=True)
class Task:
    make_network: Callable[[], nn.Module]
    # The mean loss on some rows. Anything random, such as dropout, draws from the generator: None while judging.
    loss: Callable[[nn.Module, Tensor, torch.Generator | None], Tensor]
    odds: Tensor  # [row]: how often each is drawn for fitting, zero for the others
    stopping_rows: Tensor


def quantiles(median: Tensor, gaps: Tensor) -> Tensor:
    """[..., level] that cannot cross, from the gaps between them."""
    below, above = 0.6 * gaps[..., :MEDIAN].cumsum(dim=-1).flip(-1), 0.6 * gaps[..., MEDIAN:].cumsum(dim=-1)
    return torch.cat([median - below, median, median + above], dim=-1)


def pinball(quantiles: Tensor, outcome: Tensor) -> Tensor:
    """[..., level] against [...]: the loss averaged over the levels, and zero where the outcome is NaN."""
    levels = torch.tensor(LEVELS)
    miss = outcome.nan_to_num()[..., None] - quantiles
    return torch.maximum(levels * miss, (levels - 1) * miss).mean(dim=-1) * outcome.isfinite()


def dropped(steps: Tensor, rate: float, noise: torch.Generator | None) -> Tensor:
    """Dropout on [sample, step, feature] that hides a feature for all steps alike."""
    if noise is None:
        return steps
    return steps * ((torch.rand(len(steps), 1, steps.shape[-1], generator=noise) > rate) / (1 - rate))


def fit_networks(task: Task, recipe: Recipe, seed: int, label: str) -> tuple[list[nn.Module], list[Curves]]:
    """Fit one network per seed, side by side. Each keeps to one thread, so more cores change no result."""
    seeds = [seed * 1000 + member for member in range(recipe.seeds)]
    networks = []
    for own_seed in seeds:
        with torch.random.fork_rng():
            torch.manual_seed(own_seed)
            networks.append(task.make_network())
    ticks, ticking, abandoned = iter(progress(range(recipe.epochs * recipe.seeds), label)), Lock(), Event()

    def tick() -> None:
        with ticking:
            next(ticks, None)

    def fit(member: tuple[nn.Module, int]) -> Curves:
        network, own_seed = member
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        return _fit(network, task, recipe, torch.Generator().manual_seed(own_seed), tick, abandoned)

    try:
        # At least two, so that torch's settings are never those of the caller's own thread.
        return networks, list(in_threads(fit, zip(networks, seeds, strict=True), max(usable_cpus(), 2)))
    finally:
        abandoned.set()  # on Ctrl-C or SIGTERM, the threads end at their next step


def _fit(
    network: nn.Module, task: Task, recipe: Recipe, noise: torch.Generator, tick: Callable[[], None], abandoned: Event
) -> Curves:
    steps = max(recipe.samples_per_epoch // recipe.batch_size, 1)
    optimiser = torch.optim.AdamW(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / _WARM_UP_STEPS, 1 - step / (steps * recipe.epochs))
    )
    fitting: list[float] = []
    stopping: list[float] = []
    kept, kept_epoch = copy.deepcopy(network.state_dict()), 0
    for epoch in range(1, recipe.epochs + 1):
        total = 0.0
        for rows in torch.multinomial(task.odds, steps * recipe.batch_size, True, generator=noise).view(steps, -1):
            if abandoned.is_set():
                return {}
            loss = task.loss(network, rows, noise)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            total += loss.item()
        fitting.append(total / steps)
        with torch.no_grad():
            parts = torch.split(task.stopping_rows, 512)
            stopping.append(
                sum(task.loss(network, rows, None).item() * len(rows) for rows in parts) / len(task.stopping_rows)
            )
        tick()
        if stopping[-1] <= min(stopping) + _TOLERANCE * abs(min(stopping)):
            kept, kept_epoch = copy.deepcopy(network.state_dict()), epoch
        elif epoch - kept_epoch >= recipe.patience:
            break
    network.load_state_dict(kept)
    return {"fitting_loss": fitting, "stopping_loss": stopping, "kept_epoch": kept_epoch}

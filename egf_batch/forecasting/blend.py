"""The ensemble: its members' medians, weighted by how each did on the last weeks."""

from collections.abc import Mapping, Sequence

import numpy as np

from egf_batch.forecasting.raw import Output, Raw, with_derived
from egf_batch.forecasting.seams import joined
from egf_batch.grid.arrays import Flags, Floats, first_known, mean_of_known
from egf_batch.grid.quantities import SERIES
from egf_batch.models.catalogue import FAMILIES
from egf_batch.signals.derived import MixSignals

_SHARPNESS = 8  # a member with 9 % more error gets half the weight; chosen on 2023


def blend_weights(errors: Mapping[str, Floats], serves: Flags | None = None) -> Floats:
    """[member, series, lead], adding up to one, from each member's errors [day, series, lead, slot].

    `serves` [member, series] is false for a series that is newer than a member's version.
    """
    sizes = np.abs(np.stack(list(errors.values())))
    priors = np.array([FAMILIES[name].prior_weight for name in errors], np.float32)[:, None, None]
    compared = sizes
    if serves is not None and not (serves := serves | ~serves.any(axis=0)).all():
        compared, priors = np.where(serves[:, None, :, None, None], sizes, 0), priors * serves[..., None]
    # Members are compared only where all were out of sample.
    mean = mean_of_known(sizes + 0 * compared.sum(axis=0), axis=(1, 4)) + 1e-3
    weights = priors * first_known(mean / np.fmin.reduce(mean, axis=0), 1) ** -_SHARPNESS
    return np.asarray(weights / weights.sum(axis=0))


def blended_now(weights: Mapping[str, Floats], raw: Raw, signals: MixSignals) -> Output:
    """With the widths of the member that has some."""
    median_mw = np.maximum(joined(_weighted_mw(weights, raw.outputs), raw.steps_mw), 0)
    return Output(with_derived(median_mw[None], [raw], signals)[0], _widths(weights, raw.outputs))


def blended_hindcasts(
    weights: Mapping[str, Floats],
    outputs: Mapping[str, Output],
    raws: Sequence[Raw | None],
    today: Raw,
    signals: MixSignals,
) -> Output:
    """A day without a hindcast is NaN by any formula."""
    medians = with_derived(_weighted_mw(weights, outputs), [raw or today for raw in raws], signals)
    return Output(medians, _widths(weights, outputs))


def _weighted_mw(weights: Mapping[str, Floats], outputs: Mapping[str, Output]) -> Floats:
    def part_mw(member: str) -> Floats:
        share = weights[member][..., None]
        weighted = share * outputs[member].median[..., : len(SERIES), :, :]
        return weighted if share.all() else np.where(share > 0, weighted, 0)

    return np.asarray(np.sum(list(map(part_mw, weights)), axis=0))


def _widths(weights: Mapping[str, Floats], outputs: Mapping[str, Output]) -> Floats | None:
    return next((outputs[member].widths for member in weights if outputs[member].widths is not None), None)

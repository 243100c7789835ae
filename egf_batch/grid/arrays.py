"""Small array operations that know about missing values (NaN)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def mean_of_known(values: Floats, axis: int | tuple[int, ...], keepdims: bool = False) -> Floats:
    """Like nanmean, but quietly NaN where nothing is known."""
    known = ~np.isnan(values)
    count = known.sum(axis=axis, keepdims=keepdims, dtype=np.float32)
    with np.errstate(invalid="ignore"):
        mean: Floats = np.where(known, values, 0).sum(axis=axis, keepdims=keepdims) / count
    return mean


def first_known(*choices: Floats | float) -> Floats:
    """For each element, the first choice that is not NaN."""
    result = np.asarray(choices[0], dtype=np.float32)
    for choice in choices[1:]:
        result = np.where(np.isnan(result), np.asarray(choice, dtype=np.float32), result)
    return result


def latest_known(values: Floats, axis: int) -> Floats:
    """The last value along an axis that is not NaN."""
    backwards = np.flip(values, axis)
    return np.take_along_axis(backwards, np.argmin(np.isnan(backwards), axis=axis, keepdims=True), axis).squeeze(axis)


def last_few(chosen: Flags, count: int) -> Flags:
    """Keep the last `count` true flags along the last axis."""
    return chosen & (np.cumsum(chosen[..., ::-1], axis=-1)[..., ::-1] <= count)


def interpolated(values: Floats) -> Floats:
    """Fill each row's holes linearly, and hold its ends. A row with nothing known stays so."""
    filled = values.copy()
    missing = np.isnan(values)
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        known = np.flatnonzero(~missing[row])
        filled[row, missing[row]] = np.interp(np.flatnonzero(missing[row]), known, values[row, known])
    return filled


def by_hour(slots: Floats) -> Floats:
    """Hourly means over a last axis of quarter hours. An hour with a hole is missing."""
    hourly: Floats = (slots[..., 0::4] + slots[..., 1::4] + slots[..., 2::4] + slots[..., 3::4]) / 4
    return hourly


def moving_mean(values: Floats, before: int, after: int) -> Floats:
    """The mean over a window along the last axis, cut short at both ends."""
    count = values.shape[-1]
    # Running sums, held flat beyond both ends, so that two slices give every window.
    sums = np.zeros((*values.shape[:-1], before + 1 + count + after))
    np.cumsum(values, axis=-1, dtype=np.float64, out=sums[..., before + 1 : before + 1 + count])
    sums[..., before + 1 + count :] = sums[..., before + count, None]
    start, stop = np.maximum(np.arange(count) - before, 0), np.minimum(np.arange(count) + after + 1, count)
    mean: Floats = ((sums[..., -count:] - sums[..., :count]) / (stop - start)).astype(np.float32)
    return mean


def ridge(terms: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """Weighted ridge regression of each target [target, row] on the same terms [term, row], at every row.

    Rows where a target is NaN are left out of its fit, so the future is predicted by leaving it NaN.
    """
    known = ~np.isnan(targets)
    groups: dict[bytes, list[int]] = {}
    for target, pattern in enumerate(known):
        groups.setdefault(pattern.tobytes(), []).append(target)
    fitted = np.full(targets.shape, np.nan, np.float32)
    for members in groups.values():  # nearly always one, since series have their holes together
        weight = np.where(known[members[0]], weights, np.float32(0))
        if total := weight.sum():
            y = np.where(known[members[0]], targets[members], 0)
            x, y_mean = terms - (terms @ weight / total)[:, None], (y @ weight / total)[:, None]
            weighted = x * weight
            slopes = np.linalg.solve(weighted @ x.T + penalty * np.eye(len(x)), weighted @ (y - y_mean).T)
            fitted[members] = slopes.T.astype(np.float32) @ x + y_mean
    return fitted


def stacked(by_name: Mapping[str, NDArray[Any]], names: Iterable[str], axis: int = 0) -> NDArray[Any]:
    return np.stack([by_name[name] for name in names], axis)

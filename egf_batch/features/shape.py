"""From hours back to quarter hours, for the models that work in hours."""

import numpy as np

from egf_batch.features.drivers import residual_load
from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats, by_hour, first_known, mean_of_known
from egf_batch.history.view import TODAY

_PAST = slice(TODAY - 14, TODAY + 1)
_FROM_CENTRE = np.tile(np.array([-3, -1, 1, 3], np.float32) / 8, 24)  # each quarter's middle, in hours from the hour's
_BEND = _FROM_CENTRE**2 - (_FROM_CENTRE**2).mean()


def to_quarter_hours(inputs: Inputs, hourly_mw: Floats) -> Floats:
    """[series, lead, hour, level] to [series, lead, slot, level], keeping each hour's mean."""
    within = _within_hours(inputs, hourly_mw[..., hourly_mw.shape[-1] // 2])
    return np.repeat(hourly_mw, 4, axis=2) + within[..., None]


def _within_hours(inputs: Inputs, hourly_mw: Floats) -> Floats:
    usual, usual_terms, slopes = inputs.once("shape", lambda: _fit(inputs))
    ahead = _terms(hourly_mw, inputs, inputs.ahead) - usual_terms
    within = _off_the_hour(usual + (slopes[..., None] * ahead).sum(axis=1))
    # A series near zero, like solar at dawn, cannot swing below it.
    room = np.repeat(np.maximum(hourly_mw, 0), 4, axis=-1)
    return np.clip(within, -room, 2 * room)


def _fit(inputs: Inputs) -> tuple[Floats, Floats, Floats]:
    """Each quarter's distance from its hour's mean, by a regression on the last two weeks.

    Fitted daily, it follows changes such as the market's move from hourly to quarter-hourly prices by itself.
    """
    measured = _off_the_hour(inputs.measured[:, _PAST])
    past = _terms(inputs.hourly[:, _PAST], inputs, _PAST)
    # Taking out each clock slot's mean leaves the recurring steps, such as those at the full hour, to that mean.
    usual, usual_terms = first_known(mean_of_known(measured, 1, True), 0), first_known(mean_of_known(past, 2, True), 0)
    known = np.isfinite(measured) & np.isfinite(past[:, 0])
    x = np.where(known[:, None], past - usual_terms, 0).reshape(*past.shape[:2], -1)
    y = np.where(known, measured - usual, 0).reshape(len(measured), -1, 1)
    gram = (x @ x.mT).astype(np.float64)
    gram += np.eye(x.shape[1]) * (0.02 * gram + 1)
    return usual, usual_terms, np.linalg.solve(gram, x @ y).astype(np.float32)


def _terms(hourly_mw: Floats, inputs: Inputs, days: slice) -> Floats:
    """[series, term, day, slot]: ramps, and how the operators' forecast, the price and the residual load move."""
    drivers = {name: values[days] for name, values in inputs.drivers.items()}
    own = inputs.by_series(drivers, 0)
    common = [_off_the_hour(drivers["price"]), _off_the_hour(residual_load(drivers))]
    terms = [*_ramps(hourly_mw), _off_the_hour(own), *_ramps(by_hour(own)), *common]
    return np.stack(np.broadcast_arrays(*terms), axis=1)


def _off_the_hour(slots: Floats) -> Floats:
    return slots - np.repeat(by_hour(slots), 4, axis=-1)


def _ramps(hourly: Floats) -> list[Floats]:
    """The slope and the bend through each hour and its neighbours of the same day."""
    padded = np.concatenate([hourly[..., :1], hourly, hourly[..., -1:]], axis=-1)
    before, after = padded[..., :-2], padded[..., 2:]
    slope, bend = (after - before) / 2, after + before - 2 * hourly
    return [np.repeat(slope, 4, axis=-1) * _FROM_CENTRE, np.repeat(bend, 4, axis=-1) * _BEND]

"""`var`: a vector autoregression of all series' departures from their usual day."""

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.features.window import Window
from egf_batch.grid.arrays import Floats
from egf_batch.grid.calendar import DayType
from egf_batch.grid.quantities import WIND_AND_SOLAR
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one
from egf_batch.models.reference.stored import notes_of

_HALF_LIFE_DAYS = 10


def stationary(window: Window) -> tuple[Floats, Floats, Floats]:
    """Departures [series, hour up to now] in a unit [series, 1] from the usual [series, hour from now] in MW.

    The usual is a recent mean by hour of the day and, for what people run, by type of day.
    """
    history = window.history_mw
    hours = np.arange(window.now - history.shape[1], window.end)
    past, kinds = slice(history.shape[1]), window.inputs.day_types[hours // 24]
    weights = np.exp2((hours[past] - window.now) / 24 / _HALF_LIFE_DAYS)

    def means(values: Floats, groups: np.ndarray, count: int) -> Floats:
        member = (groups[past, None] == np.arange(count)) * weights[:, None]
        return np.asarray(values @ member / (member.sum(axis=0) + 1e-9))[:, groups]

    usual = means(history, hours % 24, 24)
    by_kind = means(history - usual[:, past], kinds * 24 + hours % 24, 24 * len(DayType))
    by_kind[np.isin(window.inputs.targets, WIND_AND_SOLAR)] = 0
    usual += by_kind
    departures = history - usual[:, past]
    unit = departures.std(axis=1, keepdims=True) + 0.002 * history.mean(axis=1, keepdims=True) + 1
    return departures / unit, unit, usual[:, past.stop :]


def load(files: Files) -> Predictor:
    notes, signature = notes_of(files)
    rows = [signature.targets.index(name) for name in notes["series"]]
    # [series, lag, series], the oldest lag first. A series that training never saw fades by itself.
    weights = np.zeros((len(signature.targets), notes["lag_order"], len(signature.targets)))
    weights[:, -1] = 0.97 * np.eye(len(signature.targets))
    if rows:
        weights[np.ix_(rows, range(notes["lag_order"]), rows)] = np.array(notes["coefficients"])[::-1].swapaxes(0, 1)
    lags, flat = weights.shape[1], weights.reshape(len(signature.targets), -1)

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        departures, unit_mw, usual_mw = stationary(window)
        path = np.concatenate([departures.T[-lags:], np.zeros((window.horizon, len(signature.targets)))])
        for hour in range(window.horizon):
            path[lags + hour] = flat @ path[hour : lags + hour].ravel()
        return window.forecast((usual_mw + unit_mw * path[lags:].T)[..., None])

    return as_signed(signature, one_by_one(predict))

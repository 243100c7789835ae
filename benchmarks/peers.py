"""LightGBM and Chronos-2 on the same as-of views as our models get."""

from collections.abc import Callable, Sequence
from datetime import date, time

import numpy as np
import polars as pl

from egf_batch.features.drivers import residual_load
from egf_batch.features.inputs import Inputs
from egf_batch.features.profiles import latest_profile, type_profiles
from egf_batch.forecasting.bounds import ceilings_mw
from egf_batch.grid.arrays import Floats, first_known, interpolated, latest_known, mean_of_known
from egf_batch.grid.calendar import holiday_share
from egf_batch.grid.days import DAY, SLOTS, days_from
from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.grid.zones import Zone
from egf_batch.history.clock import clock_of
from egf_batch.history.view import TODAY, Timeline
from egf_batch.progress import progress

_TUNED_LEAVES = (15, 63)
_CONTEXT_DAYS = 28


def lightgbm_forecasts(table: pl.DataFrame, zone: Zone, days: Sequence[date], clock: time) -> pl.DataFrame:
    """A model per series with L1 loss, refitted after its leaves and rounds are chosen on the year before `days`."""
    import lightgbm

    first = table["time"][0].date() + DAY * 22
    past = days_from(first, (days[0] - DAY - first).days)
    timeline = Timeline(table, zone, first - DAY, days[-1])
    views = [Inputs(timeline.on(day - DAY, clock), 1) for day in days]
    random = np.random.default_rng(0)
    examples = []
    for day in progress(past, "LightGBM's inputs"):
        features, base = _tabular(Inputs(timeline.on(day - DAY, clock), 1))
        slots = random.choice(SLOTS, SLOTS // 3, replace=False)  # neighbouring quarter hours say the same
        examples.append((features[:, slots], (timeline.outcome(day, 1)[:, 0] - base)[:, slots]))
    x, y = (np.concatenate(part, axis=1) for part in zip(*examples, strict=True))
    tuning = np.repeat(np.arange(len(past)) >= max(len(past) - 365, 2 * len(past) // 3), SLOTS // 3)
    ahead, values = (np.stack(part) for part in zip(*map(_tabular, views), strict=True))

    settings = {"objective": "l1", "learning_rate": 0.06, "feature_fraction": 0.4, "max_bin": 63, "verbose": -1}
    for row in progress(np.flatnonzero(views[0].reported), "LightGBM"):

        def data(chosen: np.ndarray, row: int = row) -> lightgbm.Dataset:
            chosen = chosen & np.isfinite(y[row])
            return lightgbm.Dataset(x[row, chosen], y[row, chosen])

        stop = lightgbm.early_stopping(40, verbose=False)
        trials = {
            leaves: lightgbm.train(
                settings | {"num_leaves": leaves}, data(~tuning), 1200, [data(tuning)], callbacks=[stop]
            )
            for leaves in _TUNED_LEAVES
        }
        leaves = min(trials, key=lambda leaves: trials[leaves].best_score["valid_0"]["l1"])
        model = lightgbm.train(settings | {"num_leaves": leaves}, data(tuning | ~tuning), trials[leaves].best_iteration)
        values[:, row] += np.reshape(model.predict(ahead[:, row].reshape(-1, x.shape[-1])), (len(days), SLOTS))
    return pl.concat(_long("lightgbm", inputs, {"value": value}) for inputs, value in zip(views, values, strict=True))


def _tabular(inputs: Inputs) -> tuple[Floats, Floats]:
    """Features [series, slot, feature], and the forecast [series, slot] that the trees correct."""
    view, tomorrow = inputs.view, TODAY + 1
    measured, drivers = view.measured, np.stack([*inputs.drivers.values(), residual_load(inputs.drivers)])
    forecasts = inputs.by_series(inputs.drivers, np.nan)
    operators, base = forecasts[:, :tomorrow], first_known(forecasts[:, tomorrow], latest_profile(measured))

    def summaries(values: Floats) -> list[Floats]:
        return [
            latest_profile(values),
            values[:, -2],
            values[:, -7],
            type_profiles(values, view.exists, inputs.day_types, 3)[:, inputs.day_types[tomorrow]],
            *(mean_of_known(values[:, -days:], axis=1) for days in (8, 29)),
            latest_known(values.reshape(len(values), -1), axis=1)[:, None],
            *(end.reduce(values[:, -8:], axis=(1, 2))[:, None] for end in (np.fmin, np.fmax)),
        ]

    # Each driver tomorrow against the moments at which the series' own profiles were measured, and against two weeks.
    then = np.where(np.isfinite(view["solar"][TODAY]), drivers[:, TODAY], drivers[:, TODAY - 1])
    recent = drivers[:, TODAY - 13 : tomorrow]
    mean, spread = recent.mean(axis=(1, 2))[:, None], recent.std(axis=(1, 2))[:, None] + 1
    now = drivers[:, tomorrow]
    against = [now - mean, now - then, now - drivers[:, tomorrow - 7], now.mean(axis=1, keepdims=True) - mean]
    against += [drivers[:, TODAY, -1:] - mean, drivers[:, TODAY, -1:] - drivers[:, TODAY, -13:-12], then - mean]
    day = view.days[tomorrow]
    calendar = [
        np.arange(SLOTS),
        day.weekday(),
        day.timetuple().tm_yday,
        inputs.day_types[tomorrow],
        inputs.day_types[TODAY],
    ]
    columns = [
        base,
        *(summary - base for summary in summaries(measured)),
        *summaries(measured - operators),
        *now,
        *(row for each in against for row in each / spread),
        *calendar,
        holiday_share(day, view.zone),
    ]
    return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32), base


def load_chronos() -> Callable[[Inputs], dict[str, Floats]]:
    """Zero-shot, with all series together and the published drivers as covariates."""
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2")

    def predict(inputs: Inputs) -> dict[str, Floats]:
        rows = np.flatnonzero(inputs.reported)
        measured = inputs.view.measured[rows].reshape(len(rows), -1)
        end, stop = np.flatnonzero(np.isfinite(measured).any(axis=0))[-1] + 1, (TODAY + 2) * SLOTS
        start = end - _CONTEXT_DAYS * SLOTS
        drivers = {name: inputs.drivers[name].ravel() for name in DRIVERS if inputs.published[name][TODAY + 1]}
        task = {
            "target": first_known(interpolated(measured[:, start:end]), 0),
            "past_covariates": {name: values[start:end] for name, values in drivers.items()},
            "future_covariates": {name: values[end:stop] for name, values in drivers.items()},
        }
        (quantiles,), _ = pipeline.predict_quantiles([task], int(stop - end), quantile_levels=[0.1, 0.5, 0.9])
        levels = np.zeros((3, len(SERIES), SLOTS), np.float32)
        levels[:, rows] = np.moveaxis(quantiles.numpy()[:, -SLOTS:], -1, 0)
        return dict(zip(("q10", "value", "q90"), levels, strict=True))

    return predict


def chronos_forecasts(table: pl.DataFrame, zone: Zone, days: Sequence[date], clock: time) -> pl.DataFrame:
    predict, timeline = load_chronos(), Timeline(table, zone, days[0] - DAY, days[-1])
    views = (Inputs(timeline.on(day - DAY, clock), 1) for day in progress(days, "Chronos-2"))
    return pl.concat(_long("chronos-2", inputs, predict(inputs)) for inputs in views)


def _long(model: str, inputs: Inputs, columns: dict[str, Floats]) -> pl.DataFrame:
    """Under the same limits as our own forecasts: not negative, no sun at night, no closed plant."""
    clock = clock_of(inputs.view.zone, inputs.view.days[TODAY + 1], 1)
    limited = {name: np.clip(values, 0, ceilings_mw(inputs)[:, 0])[:, clock.slot] for name, values in columns.items()}
    return pl.concat(
        clock.time.to_frame()
        .select("time", model=pl.lit(model), series=pl.lit(SERIES[row]), lead_days=pl.lit(1))
        .with_columns(pl.Series(name, values[row], pl.Float64) for name, values in limited.items())
        for row in np.flatnonzero(inputs.reported)
    )

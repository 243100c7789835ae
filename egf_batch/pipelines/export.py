"""`export`: the history as one wide table."""

from datetime import date

import polars as pl

from egf_batch.evaluation.actuals import actuals
from egf_batch.evaluation.flows import with_traced
from egf_batch.forecasting.issuing import FILL_HISTORY, signals_for
from egf_batch.grid.days import DAY, check_period, day_start
from egf_batch.grid.errors import InputError
from egf_batch.history.archive import read_history
from egf_batch.history.sums import wide_columns
from egf_batch.history.view import PAST_DAYS
from egf_batch.settings import Settings


def load_history(
    settings: Settings,
    first: date | None = None,
    last: date | None = None,
    *,
    signals: bool = False,
    traced: bool = True,
) -> pl.DataFrame:
    """Series and drivers for each quarter hour of the local days `first` to `last` (default: all).

    With `signals`, also what follows from the mix: CO2 intensity, renewable share, residual load, marginal technology.
    With `traced`, a history that has flows also gives net import and the CO2 intensity of consumption.
    """
    zone = settings.zone
    check_period(first, last)
    start = day_start(first, zone) if first else None
    end = day_start(last + DAY, zone) if last else None
    # The merit order judges each quarter hour against the weeks before it.
    table, index = read_history(settings.store, zone, start - DAY * PAST_DAYS if start and signals else start, end)
    if traced:
        table = with_traced(table, settings.store, zone, settings.choices, first)
    wide = table.select(wide_columns(table))
    if signals and len(table):
        mix = signals_for(settings.zone, index, settings.choices)
        technology = pl.col("marginal_rank").replace_strict(range(len(mix.order)), mix.order, default=None)
        wide = wide.with_columns(actuals(table, zone, mix).select(mix.names)).with_columns(
            marginal_technology=technology
        )
    wide = wide.filter(pl.col("time") >= start) if start else wide
    if wide.is_empty():
        period = " for those days" if index.spans else ""
        raise InputError(f"{settings.store.address()} has no history of {zone.name}{period}. {FILL_HISTORY} first.")
    return wide.with_columns(simulated=True) if zone.simulated else wide

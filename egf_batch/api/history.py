"""Reading the history, and tracing its flows."""

import polars as pl

from egf_batch.api.arguments import Address, Day, Resolution, as_table_file, day_or_none
from egf_batch.api.wording import public
from egf_batch.grid.errors import InputError
from egf_batch.pipelines import export as exporting
from egf_batch.pipelines.trace import Traced, trace_flows
from egf_batch.publishing.output import write_table
from egf_batch.publishing.resolution import at_resolution
from egf_batch.settings import Config, load_settings


@public
def load_history(
    first: Day | None = None,
    last: Day | None = None,
    *,
    signals: bool = False,
    resolution: Resolution = "15min",
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> pl.DataFrame:
    """The history as one wide table. With `signals`, also CO2 intensity, renewable share and residual load."""
    loaded = load_settings(store, zone, settings)
    days = day_or_none(first, loaded.today()), day_or_none(last, loaded.today())
    return at_resolution(exporting.load_history(loaded, *days, signals=signals), resolution)


@public
def export(
    first: Day | None = None,
    last: Day | None = None,
    *,
    output: Address,
    signals: bool = False,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> pl.DataFrame:
    """Write what `load_history` gives to a .parquet, .csv or .json file, and give it."""
    file = as_table_file(output)
    table = load_history(first, last, signals=signals, store=store, zone=zone, settings=settings)
    write_table(table, file)
    return table


@public
def trace(
    first: Day | None = None,
    last: Day | None = None,
    *,
    offline: bool = False,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Traced:
    """Fetch the flows and the neighbours' generation (default: ten weeks up to today), and count what can be traced."""
    loaded = load_settings(store, zone, settings)
    traced = trace_flows(loaded, day_or_none(first, loaded.today()), day_or_none(last, loaded.today()), offline=offline)
    if traced.update.problems:
        raise traced.update.failure().after(traced)
    if not traced.borders:
        lack = f"The history of {loaded.zone.name} has no flows on those days. Import them, or drop --offline."
        raise InputError(lack).after(traced)
    return traced

"""Net import and the CO2 intensity of consumption, worked out from the history whenever it is read.

The history keeps only flows and generation, so both follow the emission factors of the day on which they are read.
"""

import logging
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from egf_batch.evaluation.actuals import actuals
from egf_batch.forecasting.issuing import signals_for
from egf_batch.grid.arrays import Flags
from egf_batch.grid.days import DAY, SLOTS, STEP, day_start, days_from, local_day
from egf_batch.grid.quantities import GENERATION, TRACED, flow_from, flow_to, is_flow
from egf_batch.grid.zones import ZONES, Zone
from egf_batch.history.archive import read_history
from egf_batch.history.index import Index
from egf_batch.history.view import PAST_DAYS
from egf_batch.signals.choices import SignalChoices
from egf_batch.signals.tracing import Doubles, trace
from egf_batch.store import Store
from egf_batch.store.documents import DamagedError

log = logging.getLogger(__name__)

_FALLBACK_DAYS = 7
_DAYS_AT_ONCE = 500  # of a dozen zones, each array of flows then takes 60 MB
# A border's flow is missing, not absent, for this long before its first value and after its last.
_BORDER_DUE = DAY * 7 * 16


@dataclass(frozen=True)
class Network:
    """What tracing some days gave."""

    table: pl.DataFrame  # `time` and the columns of TRACED
    borders: tuple[str, ...] = ()
    fallbacks: dict[str, int] = field(default_factory=dict)  # quarter hours, by neighbour
    unknown: dict[str, int] = field(default_factory=dict)


def with_traced(
    table: pl.DataFrame, store: Store, zone: Zone, choices: SignalChoices, since: date | None = None
) -> pl.DataFrame:
    """A wide table with the traced series, from the day `since` on.

    The first release stored them. Its values stand wherever they cannot be worked out again.
    """
    flows = list(filter(is_flow, table.columns))
    times = table.filter(pl.any_horizontal(False, pl.col(flows).is_not_null()))["time"]
    if times.is_empty():
        return table
    last = local_day(times[-1], zone)
    first = min(max(local_day(times[0], zone), since or date.min), last)
    traced = pl.concat(
        trace_network(store, zone, choices, start, min(start + DAY * (_DAYS_AT_ONCE - 1), last)).table
        for start in days_from(first, (last - first).days + 1)[::_DAYS_AT_ONCE]
    )
    fresh = table.select("time").join(traced, on="time", how="left", maintain_order="left")
    columns = (fresh[name].fill_null(table[name]) if name in table.columns else fresh[name] for name in TRACED)
    return table.with_columns(column for column in columns if column.count())


def trace_network(store: Store, zone: Zone, choices: SignalChoices, first: date, last: date) -> Network:
    """The network is the zone and its neighbours. What those import from further away is not seen."""
    start, end = day_start(first - DAY * PAST_DAYS, zone), day_start(last + DAY, zone)
    grid = pl.datetime_range(start, end, STEP, closed="left", eager=True).to_frame("time")
    home, index = _node(store, zone, choices, grid)
    wanted = (grid["time"] >= day_start(first, zone)).to_numpy()
    due = _borders_due(index, grid["time"])
    if not any(home[name].count() for name in filter(is_flow, home.columns)):
        return Network(grid.with_columns(pl.lit(None, pl.Float64).alias(name) for name in TRACED).filter(wanted))
    names = [zone.name, *due]
    nodes = [home, *(_neighbour(store, name, choices, grid) for name in due)]

    flows_mw = np.zeros((len(grid), len(names), len(names)))
    for i, j in np.ndindex(len(names), len(names)):
        if i != j:  # either side's history may hold a border
            flows_mw[:, i, j] = np.fmax(_column(nodes[i], flow_from(names[j])), _column(nodes[j], flow_to(names[i])))
    open_borders = np.stack(list(due.values()), axis=1)
    inward_mw, outward_mw = (np.where(open_borders, mw, 0) for mw in (flows_mw[:, 0, 1:], flows_mw[:, 1:, 0]))
    # Missing if any own border is.
    net_mw = np.where(open_borders.any(axis=1), inward_mw.sum(axis=1) - outward_mw.sum(axis=1), np.nan)
    generation_mw, intensity, usual = (
        np.stack([_column(node, name) for node in nodes], axis=1) for name in ("generation", "intensity", "usual")
    )
    stand_in = np.isnan(generation_mw) & np.isfinite(usual)
    stand_in[:, 0] = False
    intensity = np.where(stand_in, usual, intensity)
    consumed = trace(generation_mw, intensity, np.nan_to_num(flows_mw))[:, 0] + 0 * net_mw
    table = grid.with_columns(net_import=net_mw.round(2), co2_intensity_consumed=consumed.round(2)).fill_nan(None)

    def counts(flags: Flags) -> dict[str, int]:
        by_zone = flags[wanted & np.isfinite(net_mw)].sum(axis=0)
        return {name: int(count) for name, count in zip(names, by_zone, strict=True) if count}

    return Network(table.filter(wanted), tuple(due), counts(stand_in), counts(np.isnan(intensity)))


def _borders_due(index: Index, times: pl.Series) -> dict[str, Flags]:
    """By neighbour, when its flows count. That goes by the whole history, so that no value depends on the period."""
    due: dict[str, Flags] = {}
    for column, (first, last) in index.spans.items():
        if is_flow(column):
            neighbour, near = column.split("_", 2)[2], times.is_between(first - _BORDER_DUE, last + _BORDER_DUE)
            due[neighbour] = near.to_numpy() | due.get(neighbour, False)
    return {name: flags for name, flags in sorted(due.items()) if flags.any()}


def _column(table: pl.DataFrame, name: str) -> Doubles:
    return table[name].to_numpy() if name in table.columns else np.full(len(table), np.nan)


def _neighbour(store: Store, name: str, choices: SignalChoices, grid: pl.DataFrame) -> pl.DataFrame:
    try:
        return _node(store, ZONES[name], choices, grid)[0] if name in ZONES else grid
    except DamagedError as damage:
        log.warning("Tracing flows without the history of %s. %s", name, damage)
        return grid


def _node(store: Store, zone: Zone, choices: SignalChoices, grid: pl.DataFrame) -> tuple[pl.DataFrame, Index]:
    """A zone's flows, total generation, intensity, and mean intensity of the week before, on the grid."""
    history, index = read_history(store, zone, grid["time"][0], grid["time"][-1] + STEP)
    history = grid.join(history, on="time", how="left", maintain_order="left")
    measured = actuals(history, zone, signals_for(zone, index, choices))
    intensity = measured["co2_intensity"]
    generation = pl.sum_horizontal(pl.lit(0.0), *(series for series in GENERATION if series in measured.columns))
    node = history.select("time", *filter(is_flow, history.columns)).with_columns(
        generation=measured.select(pl.when(intensity.is_not_null()).then(generation)).to_series(),
        intensity=intensity,
        usual=intensity.rolling_mean(SLOTS * _FALLBACK_DAYS, min_samples=SLOTS),
    )
    return node, index

"""`trace`: flows and the neighbours' generation in, consumed intensity and net import out."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from egf_batch.evaluation.actuals import actuals
from egf_batch.grid.arrays import Flags
from egf_batch.grid.days import DAY, STEP, day_start
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import GENERATION, flow_from, flow_to, is_flow
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import ZONES
from egf_batch.history.archive import read_history, write_history
from egf_batch.history.view import PAST_DAYS
from egf_batch.pipelines.fetch import DEFAULT_DAYS, Update, bring_up_to_date, fetch_feeds
from egf_batch.pipelines.issuing import signals_for
from egf_batch.settings import Settings
from egf_batch.signals.tracing import Doubles, trace
from egf_batch.sources.base import Feed

_FALLBACK_DAYS = 7
_MAX_DAYS = 20 * 366


@dataclass(frozen=True)
class Traced:
    update: Update
    borders: tuple[str, ...] = ()
    with_flows: int = 0  # quarter hours
    traced: int = 0
    fallbacks: dict[str, int] = field(default_factory=dict)  # by neighbour
    unknown: dict[str, int] = field(default_factory=dict)


def trace_flows(
    settings: Settings, first: date | None = None, last: date | None = None, *, offline: bool = False
) -> Traced:
    """The network is the zone and its neighbours. What those import from further away is not seen."""
    store, zone = settings.store, settings.zone
    last = last or settings.today()
    first = first or last - DAY * DEFAULT_DAYS
    if not 0 <= (last - first).days <= _MAX_DAYS:
        raise InputError(f"--from {first} has to be before --to {last}, by at most {_MAX_DAYS} days.")
    update = Update() if offline or zone.simulated else _fetch_network(settings, first, last)

    start, end = day_start(first - DAY * PAST_DAYS, zone), day_start(last + DAY, zone)
    grid = pl.datetime_range(start, end, STEP, closed="left", eager=True).to_frame("time")
    home = _node(settings, zone.name, grid)
    wanted = (grid["time"] >= day_start(first, zone)).to_numpy()
    borders = sorted({name.split("_", 2)[2] for name in home.columns if is_flow(name) and home[name].count()})
    if not borders:
        return Traced(update)
    names = [zone.name, *borders]
    nodes = [home, *(_node(settings, name, grid) for name in borders)]

    flows_mw = np.zeros((len(grid), len(names), len(names)))
    for i, j in np.ndindex(len(names), len(names)):
        if i != j:  # either side's history may hold a border
            flows_mw[:, i, j] = np.fmax(_column(nodes[i], flow_from(names[j])), _column(nodes[j], flow_to(names[i])))
    net_mw = flows_mw[:, 0].sum(axis=1) - flows_mw[:, :, 0].sum(axis=1)  # missing if any own border is
    generation_mw, intensity, usual = (
        np.stack([_column(node, name) for node in nodes], axis=1) for name in ("generation", "intensity", "usual")
    )
    stand_in = np.isnan(generation_mw) & np.isfinite(usual)
    stand_in[:, 0] = False
    intensity = np.where(stand_in, usual, intensity)
    consumed = trace(generation_mw, intensity, np.nan_to_num(flows_mw))[:, 0] + 0 * net_mw

    table = grid.with_columns(net_import=net_mw.round(2), co2_intensity_consumed=consumed.round(2)).filter(wanted)
    write_history(store, zone, Readings(table, None))
    flowing = wanted & np.isfinite(net_mw)

    def counts(flags: Flags) -> dict[str, int]:
        return {name: int(count) for name, count in zip(names, flags[flowing].sum(axis=0), strict=True) if count}

    traced = int(np.isfinite(consumed[wanted]).sum())
    return Traced(update, tuple(borders), int(flowing.sum()), traced, counts(stand_in), counts(np.isnan(intensity)))


def _column(table: pl.DataFrame, name: str) -> Doubles:
    return table[name].to_numpy() if name in table.columns else np.full(len(table), np.nan)


def _node(settings: Settings, name: str, grid: pl.DataFrame) -> pl.DataFrame:
    """A zone's flows, total generation, intensity, and mean intensity of the week before, on the grid."""
    if name not in ZONES:
        return grid
    settings = replace(settings, zone=ZONES[name])
    history, index = read_history(settings.store, settings.zone, grid["time"][0], grid["time"][-1] + STEP)
    history = grid.join(history, on="time", how="left", maintain_order="left")
    measured = actuals(history, settings.zone, signals_for(settings, index))
    intensity = measured["co2_intensity"]
    generation = pl.sum_horizontal(pl.lit(0.0), *(series for series in GENERATION if series in measured.columns))
    return history.select("time", *filter(is_flow, history.columns)).with_columns(
        generation=measured.select(pl.when(intensity.is_not_null()).then(generation)).to_series(),
        intensity=intensity,
        usual=intensity.rolling_mean(96 * _FALLBACK_DAYS, min_samples=96),
    )


def _fetch_network(settings: Settings, first: date, last: date) -> Update:
    if not settings.entsoe_api_key:
        return Update(("Flow tracing needs an ENTSO-E token. Set ENTSOE_API_KEY.",), token_rejected=True)
    from egf_batch.sources.entsoe import client as entsoe

    client, home = entsoe.Client(settings), settings.zone
    network = [home, *entsoe.neighbours(home)]
    if len(network) == 1:
        return Update((f"No borders of {home.name} are known. Trace a bidding zone, such as DE-LU, or import flows.",))
    update = Update()
    for position, zone in enumerate(network):
        there = replace(settings, zone=zone)
        feeds = [
            Feed(f"flows {zone.name}/{to.name}", (flow_from(to.name),), entsoe.split, partial(client.border, zone, to))
            for to in entsoe.neighbours(zone)
            if to in network[position + 1 :]
        ]
        update += fetch_feeds(there, feeds, (first, last))
        if update.problems and zone == home:
            break  # with the service down, a dozen neighbours would each wait for it in turn
        if zone != home:
            update += bring_up_to_date(there, first, last)
    return update

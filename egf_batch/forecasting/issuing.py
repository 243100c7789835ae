"""What `forecast` and `backtest` share: the request, the history it needs, and the making of one day's forecast."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl

from egf_batch.forecasting.hindcasts import HINDCAST_DAYS
from egf_batch.grid.days import DAY, STEP
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.grid.quantities import SERIES, closures, series_of
from egf_batch.grid.weather import PERFECT, vintage_of
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import Index, read_history
from egf_batch.history.merge import merge_all
from egf_batch.history.mix import SIZED_ON_DAYS
from egf_batch.history.view import MAX_LEAD_DAYS, PAST_DAYS, TODAY, Timeline, View, period_needed
from egf_batch.models.catalogue import DEFAULT_MODELS, check_names
from egf_batch.signals.choices import SignalChoices
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.emissions import emission_factors
from egf_batch.signals.merit_order import COSTS_EUR_PER_MWH, merit_order
from egf_batch.store import Store

MIN_HISTORY_DAYS = 14
_MAX_SILENT_DAYS = 7
_MAX_PSLP_PROFILES = PAST_DAYS // 7
FILL_HISTORY = "Run `egf-batch fetch` or `egf-batch import FILE`"


@dataclass(frozen=True)
class Request:
    days: int = 1
    issue_time: time = EVENING  # on the market's clock, on the day before the first
    models: tuple[str, ...] = DEFAULT_MODELS
    pslp_profiles: int = 3

    @property
    def issue(self) -> str:
        """The edition's name."""
        return f"{self.issue_time:%H%M}"

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", check_names(self.models))
        if not 1 <= self.days <= MAX_LEAD_DAYS:
            raise InputError(f"--days is {self.days}. Choose 1 to {MAX_LEAD_DAYS}.")
        if not 1 <= self.pslp_profiles <= _MAX_PSLP_PROFILES:
            raise InputError(f"--pslp-profiles is {self.pslp_profiles}. Choose 1 to {_MAX_PSLP_PROFILES}.")


def period_read(zone: Zone, first_issue: date, last_issue: date) -> tuple[datetime, datetime]:
    return period_needed(zone, first_issue - DAY * HINDCAST_DAYS, last_issue)


def read_for(
    store: Store, zone: Zone, first_issue: date, last_issue: date, *, weather: bool, perfect_weather: bool = False
) -> tuple[pl.DataFrame, Index]:
    """The weeks of history that forecasts on these days of issue rest on, with weather only if it is asked for."""
    start, end = period_read(zone, first_issue, last_issue)
    table, index = read_history(store, zone, start, end)
    if not index.spans:
        raise InputError(f"{store.address()} has no history of {zone.name}. {FILL_HISTORY} first.")
    table = pl.concat([_last_days_of_silent_series(store, zone, index, start), table], how="diagonal").select(
        table.columns
    )
    allowed = {None: True, PERFECT: perfect_weather}
    return table.select(name for name in table.columns if allowed.get(vintage_of(name), weather)), index


def _last_days_of_silent_series(store: Store, zone: Zone, index: Index, before: datetime) -> pl.DataFrame:
    """They tell whether a series that ended before this moment was large enough to be missed."""
    ends = dict[str, datetime]()
    for column, (_, last) in index.spans.items():
        ends[series_of(column)] = max(last, ends.get(series_of(column), last))
    tables = []
    for name in SERIES:
        if name in ends and name not in closures(zone) and ends[name] < before + DAY * SIZED_ON_DAYS:
            period = ends[name] - DAY * SIZED_ON_DAYS, min(ends[name] + STEP, before)
            tables.append(read_history(store, zone, *period)[0].select("time", name))
    return merge_all(tables)


def signals_for(zone: Zone, index: Index, choices: SignalChoices) -> MixSignals:
    costs = COSTS_EUR_PER_MWH
    if choices.merit_order:
        from egf_batch.sources.files.series_table import read_series_table

        costs = read_series_table(choices.merit_order, "eur_per_mwh")
    factors = emission_factors(zone, index.publisher, choices.emission_factors)
    return MixSignals(factors, merit_order(costs), choices.flow_tracing, choices.thresholds)


def timeline_for(table: pl.DataFrame, zone: Zone, first_issue: date, last_issue: date) -> Timeline:
    return Timeline(table, zone, first_issue - DAY * HINDCAST_DAYS, last_issue)


def check_enough(view: View, index: Index) -> None:
    """Refuse a view from which no forecast should be made."""
    zone, today = view.zone, view.days[TODAY]
    measured_days = np.asarray(np.isfinite(view.measured).any(axis=(0, 2)))
    begun = any(first < view.issued_at - timedelta(days=_MAX_SILENT_DAYS) for first, _ in index.spans.values())
    if begun and not measured_days[-_MAX_SILENT_DAYS - 1 :].any():
        raise TemporaryError(
            f"The history of {zone.name} has no measurement in the {_MAX_SILENT_DAYS} days up to {today}. "
            f"{FILL_HISTORY} when there is newer data, or choose an earlier --date."
        )
    if measured_days.sum() < MIN_HISTORY_DAYS:
        raise InputError(
            f"The history of {zone.name} is too short: it has {measured_days.sum()} days of measurements in the weeks "
            f"up to {today}, and a forecast needs {MIN_HISTORY_DAYS}. {FILL_HISTORY} for more, or choose a later day."
        )

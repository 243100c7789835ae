"""How a backtest departs from the daily job's routine."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import polars as pl

from egf_batch.features.batch import Batch
from egf_batch.grid.arrays import Floats
from egf_batch.grid.days import days_from
from egf_batch.grid.errors import InputError, UnknownNameError
from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.grid.weather import PERFECT, vintage_of, vintages
from egf_batch.history.view import Shortfall
from egf_batch.models.base import Model, NotRunError, Predictor
from egf_batch.models.catalogue import FAMILIES

MAX_LATE_HOURS = 6 * 24  # a day more, and the daily job refuses
_HIDEABLE = (*DRIVERS, "weather")


@dataclass(frozen=True)
class Conditions:
    every: int = 1  # keep the days 1, every + 1, ... of each year
    refit_every: int | None = None  # days between trainings; None uses stored versions throughout
    effort: float = 1.0  # of those trainings
    without: tuple[str, ...] = ()  # drivers that the zone is taken not to have
    late_hours: int = 0  # on top of the measurements' usual delay

    def __post_init__(self) -> None:
        object.__setattr__(self, "without", tuple(name.strip().lower() for name in self.without if name.strip()))
        for name in self.without:
            if name not in _HIDEABLE:
                raise UnknownNameError("driver", name, _HIDEABLE)
        if not 0 <= self.late_hours <= MAX_LATE_HOURS:
            raise InputError(f"--late is {self.late_hours}. Choose 0 to {MAX_LATE_HOURS} hours.")
        if not 1 <= self.every <= 366:
            raise InputError(f"--every is {self.every}. Choose 1 to 366 days.")
        if self.refit_every is not None and self.refit_every < 1:
            raise InputError(f"--refit-every is {self.refit_every}. Choose 1 day or more.")
        if self.effort != 1 and self.refit_every is None:
            raise InputError("--effort is for the trainings of --refit-every. Add that, or leave --effort out.")

    @property
    def shortfall(self) -> Shortfall:
        return Shortfall(late_hours=tuple((name, self.late_hours) for name in SERIES if self.late_hours))

    def visible(self, history: pl.DataFrame, perfect_weather: bool) -> pl.DataFrame:
        """The weather as it turned out is shown only in a backtest that is labelled as a bound."""
        hidden = vintages(history.columns) if "weather" in self.without else [] if perfect_weather else [PERFECT]
        return history.select(
            name for name in history.columns if name not in self.without and vintage_of(name) not in hidden
        )

    def keeps(self, day: date) -> bool:
        """Counted from the new year, so that periods that overlap keep the same days."""
        return (day.timetuple().tm_yday - 1) % self.every == 0

    def thins(self, model: str) -> bool:
        """Whether this model runs on the kept days alone. Others have hindcasts on all, as in the daily job."""
        return self.every > 1 and FAMILIES[model].slow

    def thinned(self, models: Mapping[str, Model]) -> dict[str, Model]:
        def on_kept_days(predict: Predictor, batch: Batch) -> Floats:
            if not all(self.keeps(inputs.view.days[inputs.ahead.start]) for inputs in batch.each):
                raise NotRunError
            return predict(batch)

        return {
            name: replace(model, predict=partial(on_kept_days, model.predict)) if self.thins(name) else model
            for name, model in models.items()
        }

    def days(self, first: date, last: date) -> list[date]:
        kept = list(filter(self.keeps, days_from(first, (last - first).days + 1)))
        if not kept:
            raise InputError(
                f"--every {self.every} keeps the days 1, {self.every + 1}, ... of a year, and none of them is from "
                f"{first} to {last}. Choose a longer period or a smaller --every."
            )
        return kept

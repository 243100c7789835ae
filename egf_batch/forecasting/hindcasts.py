"""The errors that weigh and calibrate the models.

They come from issuing the last weeks again, each day from its own view and lacking whatever today lacks. So no state is
kept between runs, a new store or model is calibrated on its first day, and intervals widen by what a missing input has
really cost.
"""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from egf_batch.forecasting.calibration import SAMPLED
from egf_batch.forecasting.raw import Output, Raw
from egf_batch.grid.arrays import Floats
from egf_batch.grid.days import DAY, local_day
from egf_batch.grid.editions import MARKET_CLOCK, issue_moment
from egf_batch.grid.zones import Zone
from egf_batch.history.view import MIN_LATE_HOURS, PAST_DAYS, TODAY, Shortfall, View

HINDCAST_DAYS = PAST_DAYS
# On a view's day axis. Hindcasts are most of a run's time, and days that are apart tell more than neighbours.
_DAYS = np.array([*range(TODAY - HINDCAST_DAYS, TODAY - 4, 3), *range(TODAY - 4, TODAY)])
_MIN_DAYS_SEEN = 5  # an earlier view with less says nothing about today's errors
_MAX_FAILED_SHARE = 0.25  # the other days still calibrate a model


class Origin(NamedTuple):
    moment: datetime
    shortfall: Shortfall  # what its view lacks

    @staticmethod
    def of(view: View) -> "Origin":
        late = tuple((name, hours) for name, hours in view.shortfall.late_hours if hours >= MIN_LATE_HOURS)
        return Origin(view.issued_at, Shortfall(view.shortfall.drivers, late))

    def hindcasts(self, zone: Zone) -> list["Origin"]:
        """The oldest first."""
        today, clock = local_day(self.moment, zone), self.moment.astimezone(MARKET_CLOCK).time()
        return [Origin(issue_moment(today - DAY * int(TODAY - day), clock, zone), self.shortfall) for day in _DAYS]


def is_telling(view: View) -> bool:
    return bool(np.isfinite(view.measured).any(axis=(0, 2)).sum() >= _MIN_DAYS_SEEN)


def outcomes_of(measured: Floats, leads: int) -> Floats:
    """[hindcast, name, lead, sampled slot]: what today's view [name, day, slot] knows of how each came out."""
    sampled = measured[..., SAMPLED]
    unknown = np.full((len(measured), leads, sampled.shape[-1]), np.nan, np.float32)
    return np.moveaxis(np.concatenate([sampled, unknown], axis=1)[:, _DAYS[:, None] + 1 + np.arange(leads)], 1, 0)


def out_of_sample(hindcasts: Sequence[Raw | None], model: str, like: Output, view: View, unseen_from: date) -> Output:
    """A model's outputs [hindcast, ..., sampled slot], NaN where it had none or had been fitted on that day."""
    unknown = Output(like.median * np.nan, None if like.widths is None else like.widths * np.nan)
    outputs = [
        raw.outputs.get(model, unknown) if raw and view.days[day + 1] >= unseen_from else unknown
        for raw, day in zip(hindcasts, _DAYS, strict=True)
    ]
    widths = [each.widths[..., SAMPLED] for each in outputs if each.widths is not None]
    return Output(np.array([each.median[..., SAMPLED] for each in outputs]), np.array(widths) if widths else None)


def uncalibrated(hindcasts: Sequence[Raw | None]) -> dict[str, str]:
    """The models that failed on so many days that nothing is known of their errors, and why."""
    tried, failed = list(filter(None, hindcasts)), {}
    for name, why in {name: why for raw in tried for name, why in raw.failures.items()}.items():
        count = sum(name in raw.failures for raw in tried)
        if count > _MAX_FAILED_SHARE * len(tried):
            failed[name] = f"it fails on {count} of the {len(tried)} days that calibrate it ({why})"
    return failed

"""`demo`: the whole job on a simulated grid."""

import logging
from dataclasses import replace

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.grid.editions import EVENING, issue_moment
from egf_batch.grid.tables import Readings
from egf_batch.history.archive import write_history
from egf_batch.history.view import only_public
from egf_batch.pipelines.forecast import Issued, forecast
from egf_batch.pipelines.train import train
from egf_batch.settings import Settings
from egf_batch.sources.simulated import simulate

log = logging.getLogger(__name__)

_DAYS = 200


def demo(settings: Settings) -> Issued:
    """`settings` names a simulated zone, in which it is always this evening, when all the drivers are out."""
    zone, today = settings.zone, settings.today()
    evening = max(issue_moment(today, EVENING, zone), settings.now())
    settings = replace(settings, now=lambda: evening)
    log.info("Simulating %d days of a grid", _DAYS)
    grid = simulate(zone, today - DAY * _DAYS, today + DAY)
    write_history(settings.store, zone, Readings(only_public(grid, zone, evening), "simulated"))
    train(settings, offline=True, effort=0.4)
    return forecast(settings, None, Request(days=7), offline=True)

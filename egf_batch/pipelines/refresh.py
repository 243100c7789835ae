"""Bringing in all that a job's settings ask for."""

from datetime import date

from egf_batch.pipelines.fetch import Update, bring_up_to_date
from egf_batch.settings import Settings


def refresh(settings: Settings, need_from: date, need_to: date) -> Update:
    return bring_up_to_date(settings, need_from, need_to)

"""The arguments that `forecast` and `backtest` share."""

from egf_batch.api.arguments import Clock, Names, as_clock, as_names, as_whole_number
from egf_batch.forecasting.issuing import Request


def as_request(days: int, issue_time: Clock, models: Names, pslp_profiles: int) -> Request:
    profiles = as_whole_number("--pslp-profiles", pslp_profiles)
    return Request(as_whole_number("--days", days), as_clock(issue_time), as_names(models), profiles)

"""The daily editions. The auction and the operators' forecasts go by the market's clock everywhere, so they do too."""

from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from egf_batch.grid.days import DAY, local_day
from egf_batch.grid.zones import Zone

MARKET_CLOCK = ZoneInfo("Europe/Berlin")
MORNING = time(11)  # before the auction
EVENING = time(18, 30)  # once the operators' wind and solar forecasts are out


def issue_moment(day: date, clock: time, zone: Zone) -> datetime:
    """The UTC moment of the zone's local day at which the market's clock shows this time."""
    moment = datetime.combine(day, clock, MARKET_CLOCK).astimezone(UTC)
    # Around midnight the two clocks show different days.
    market_day = day - DAY * (local_day(moment, zone) - day).days
    return datetime.combine(market_day, clock, MARKET_CLOCK).astimezone(UTC)


def delivery_day(moment: datetime, issue_time: time, zone: Zone) -> date:
    """The first day of the newest edition whose time has come."""
    today = local_day(moment, zone)
    return today + DAY if issue_moment(today, issue_time, zone) <= moment else today

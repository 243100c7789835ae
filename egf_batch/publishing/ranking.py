"""What a pointer says about a run, and which of two runs readers should get."""

from datetime import date, datetime, time, timedelta
from typing import cast, get_type_hints
from zoneinfo import ZoneInfo

from egf_batch.grid.days import DAY, day_start, local_day
from egf_batch.grid.editions import MARKET_CLOCK
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone, find_zone
from egf_batch.publishing.records import Pointer
from egf_batch.store.documents import DamagedError, Document

_FIELDS = get_type_hints(Pointer) | {"status": str}
# A missed evening edition that is caught up in the night still tells readers more than the morning's does.
_CATCH_UP = timedelta(hours=6)


def is_backfill(day: date, created_at: datetime, zone: Zone) -> bool:
    """Made after its first day began, so not what anyone could have acted on."""
    return created_at >= day_start(day, zone)


def completed(run: Document, address: str) -> Pointer:
    """A manifest or a pointer, with what the first release did not store. It named editions by the zone's clock."""
    try:
        zone, day = find_zone(run["zone"]), date.fromisoformat(run["date"])
        backfill = is_backfill(day, datetime.fromisoformat(run["created_at"]), zone)
        whole = {"backfill": backfill, "revision": 0, "issue_timezone": zone.timezone} | run
        pointer = cast(Pointer, whole)
        is_early(pointer), edition_of(pointer)  # these read the remaining times
        if all(isinstance(whole[name], kind) for name, kind in _FIELDS.items()):
            return pointer
    except (InputError, KeyError, TypeError, ValueError, AttributeError):
        pass
    raise DamagedError(address, "it does not describe a run")


def pointer_of(run: Pointer) -> Pointer:
    """Of a manifest, or of a pointer as it was read."""
    whole = dict(run)
    return cast(Pointer, {name: whole[name] for name in _FIELDS})


def edition_of(run: Pointer) -> time:
    """Its time of issue on the market's clock."""
    eve, named = date.fromisoformat(run["date"]) - DAY, time.fromisoformat(run["issue"])
    if run["issue_timezone"] == MARKET_CLOCK.key:
        return named
    return datetime.combine(eve, named, ZoneInfo(run["issue_timezone"])).astimezone(MARKET_CLOCK).time()


def is_early(run: Pointer) -> bool:
    """It starts after the day that follows its day of issue."""
    issue_day = local_day(datetime.fromisoformat(run["issued_at"]), find_zone(run["zone"]))
    return date.fromisoformat(run["date"]) > issue_day + DAY


def merit(run: Pointer) -> tuple[object, ...]:
    """Sorts the runs of one seat, the best last."""
    return not run["backfill"], run["revision"], *_quality(run)


def recency(run: Pointer) -> tuple[object, ...]:
    """Sorts the best runs of different seats, the one for `latest/` last."""
    night_over = day_start(date.fromisoformat(run["date"]), find_zone(run["zone"])) + _CATCH_UP
    return run["date"], datetime.fromisoformat(run["created_at"]) < night_over, *_quality(run)


def outranks(run: Pointer, other: Pointer) -> bool:
    order = merit if (run["date"], run["issue"]) == (other["date"], other["issue"]) else recency
    return order(run) > order(other)


def why_kept(held: Pointer, run: Pointer) -> str:
    """What makes `held` outrank `run`, as a clause about it."""
    reasons = {
        f"is for {held['date']}": held["date"] != run["date"],
        "was published in time, and this one is a backfill": run["backfill"] and not held["backfill"],
        "is not in-sample, and this one is": run["in_sample"] and not held["in_sample"],
        "was issued later": held["issued_at"] > run["issued_at"],
        "is ok, and this one is degraded": held["status"] == "ok" != run["status"],
        "covers more days": held["days"] > run["days"],
    }
    return next((reason for reason, holds in reasons.items() if holds), "is newer")


def _quality(run: Pointer) -> tuple[object, ...]:
    # A run made hours before its edition's time is whole, yet knows less than a degraded one made on time.
    honest, whole = not run["in_sample"], run["status"] == "ok"
    return honest, run["issued_at"], whole, run["days"], run["created_at"], run["run_id"]

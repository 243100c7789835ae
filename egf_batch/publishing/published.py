"""Finding a published run."""

from datetime import date, datetime, time

from egf_batch.grid.days import DAY, local_day
from egf_batch.grid.editions import issue_moment
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.publishing.latest import read_pointer
from egf_batch.publishing.ranking import edition_of, recency
from egf_batch.publishing.records import Pointer
from egf_batch.publishing.runs import Run, read_run
from egf_batch.publishing.seats import best_runs, read_seat
from egf_batch.store import Store


def published_run(
    store: Store, zone: Zone, now: datetime, day: date | None = None, issue_time: time | None = None
) -> Run:
    """The run that starts on `day` (default: the newest), of one edition (default: the last to be issued)."""
    if issue_time is not None:
        pointer = run_of_edition(store, zone, now, issue_time, day)
    elif day is None:
        pointer = read_pointer(store, zone)
    else:
        pointer = next((pointer for pointer, _ in reversed(best_runs(store, zone, day))), None)
    if pointer is None:
        clock = "" if issue_time is None else f"{issue_time:%H:%M}"
        which = (f" that starts on {day}" if day else "") + (f", issued at {clock} German time" if clock else "")
        options = (f" --date {day}" if day else "") + (f" --issue-time {clock}" if clock else "")
        raise InputError(
            f"{store.address()} has no published run of {zone.name}{which}. Run `egf-batch forecast{options}` first."
        )
    return read_run(store, pointer["prefix"])


def run_of_edition(store: Store, zone: Zone, now: datetime, clock: time, day: date | None = None) -> Pointer | None:
    """The pointer of an edition's run for a day, or of its newest. The first release stored it under the local time."""
    local = issue_moment((day or local_day(now, zone)) - DAY, clock, zone).astimezone(zone.tz)
    name, names = f"{clock:%H%M}", {f"{clock:%H%M}", f"{local:%H%M}"}
    runs = (read_seat(store, zone, day, each) if day else read_pointer(store, zone, each) for each in names)
    return max(
        (run for run in runs if run and (run["issue"] == name or edition_of(run) == clock)), key=recency, default=None
    )

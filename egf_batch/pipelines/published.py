"""Finding a published run."""

from datetime import date, time

from egf_batch.grid.errors import InputError
from egf_batch.publishing.runs import Run, best_runs, read_pointer, read_run, read_slot
from egf_batch.settings import Settings


def published_run(settings: Settings, day: date | None = None, issue_time: time | None = None) -> Run:
    """The run that starts on `day` (default: the newest), of one edition (default: the last to be issued)."""
    store, zone = settings.store, settings.zone
    issue = None if issue_time is None else f"{issue_time:%H%M}"
    if day is None:
        pointer = read_pointer(store, zone, issue or "latest")
    elif issue:
        pointer = read_slot(store, zone, day, issue)
    else:
        pointer = next((pointer for pointer, _ in reversed(best_runs(store, zone, day))), None)
    if pointer is None:
        which = (f" that starts on {day}" if day else "") + (f", issued at {issue_time:%H:%M}" if issue else "")
        options = (f" --date {day}" if day else "") + (f" --issue-time {issue_time:%H:%M}" if issue else "")
        raise InputError(
            f"{store.address()} has no published run of {zone.name}{which}. Run `egf-batch forecast{options}` first."
        )
    return read_run(store, pointer["prefix"])

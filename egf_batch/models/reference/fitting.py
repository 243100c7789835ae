"""What all families' trainers need, and that needs no heavy library."""

from collections.abc import Iterator

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.features.window import HISTORY_HOURS, Window
from egf_batch.grid.arrays import Flags
from egf_batch.grid.days import DAY, day_start
from egf_batch.models.reference.stored import SIGNATURES
from egf_batch.store.documents import Document, to_json
from egf_batch.training.job import Job

# With the days that a job has before its first, a window that ends this far in is whole.
_LEAD_IN = DAY * 21


def notes_file(model: str, notes: Document, kind: str = "history") -> dict[str, bytes]:
    return {f"{model}.json": to_json({"model": model, **SIGNATURES[kind].to_notes(), **notes})}


def recent_windows(job: Job, count: int, spacing_days: int) -> Iterator[Window]:
    """Up to `count` windows, from the one that ends where the held-out days begin backwards."""
    for back in range(count):
        day = job.unseen_from - DAY * spacing_days * back
        if back == 0 or day >= job.first + _LEAD_IN:
            yield Window(Inputs(job.timeline.as_of(day_start(day, job.timeline.zone)), leads=1))


def learnable(window: Window) -> Flags:
    """[series]: measured for at least half of the window's history, and not constant."""
    measured = np.isfinite(window.measured_mw[:, window.now - HISTORY_HOURS : window.now])
    return np.asarray((measured.mean(axis=1) >= 0.5) & (np.ptp(window.history_mw, axis=1) > 0))

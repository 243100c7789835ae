"""Work in a further process, which only a command may start: it imports the main module again."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from egf_batch.cpus import Pool, usable_cpus
from egf_batch.grid.errors import TemporaryError
from egf_batch.runner import logs

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

_MAX_PROCESSES = 4  # each takes some hundred MB


def process_count(worthwhile: int) -> int:
    """Including this one."""
    return max(min(usable_cpus(), _MAX_PROCESSES, worthwhile), 1)


def in_process(work: Callable[[], T]) -> Future[T | None]:
    """`work` and its result must be picklable. The result is None if the process died."""
    import multiprocessing

    context = multiprocessing.get_context("spawn")  # a fork would copy Polars' threads half-way
    log_format = "json" if logs.as_json() else "text"

    def start_and_wait() -> T | None:
        answers, sender = context.Pipe(duplex=False)
        try:
            with sender:
                context.Process(target=_serve, args=(work, sender, log_format), daemon=True).start()
            answer: T = answers.recv()
        except (EOFError, OSError):
            return None
        finally:
            answers.close()
        return answer

    return Pool(1, daemon=True).submit(start_and_wait)  # starting waits until the other side has read its work


def _serve(work: Callable[[], object], sender: "Connection", log_format: str) -> None:
    import multiprocessing

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(TemporaryError.exit_code)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    logs.start(log_format)
    sender.send(work())

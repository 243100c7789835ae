"""Ending promptly on SIGTERM, which a container's first process ignores unless it has a handler."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from egf_batch.runner import logs

_EXIT_CODE = 128 + signal.SIGTERM
_TIDY_UP_S = 3


@contextmanager
def ending_on_sigterm() -> Iterator[None]:
    """Unwind, so that a fetch keeps what has arrived, but wait for no server: every write is safe to cut off."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # Python runs a handler only when the main thread is back from native code. This byte is written at once.
    heard, told = socket.socketpair()
    told.setblocking(False)
    threading.Thread(target=_watch, args=(heard,), daemon=True).start()
    handler = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(_EXIT_CODE))
    wakeup = signal.set_wakeup_fd(told.fileno())
    try:
        yield
    except SystemExit as ending:
        if ending.code == _EXIT_CODE:
            logs.failure("Stopped by SIGTERM. The store is whole; run again to finish.", _EXIT_CODE)
        raise
    finally:
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGTERM, handler)
        told.close()


def _watch(heard: socket.socket) -> None:
    with heard:
        while number := heard.recv(1):
            if number[0] == signal.SIGTERM:
                time.sleep(_TIDY_UP_S)
                logs.failure(f"Cut off {_TIDY_UP_S} s after SIGTERM. The store is whole.", _EXIT_CODE)
                os._exit(_EXIT_CODE)

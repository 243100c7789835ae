"""Settings of the whole process, which a command may change and a library may not."""

import atexit
import gc
import os
import sys

from egf_batch.cpus import usable_cpus

_M_TOP_PAD = -2  # glibc's malloc.h
_SPARE_HEAP_BYTES = 2**26


def tune_process() -> None:
    # Read when the libraries load, so that they start no more threads than they will use.
    os.environ.setdefault("POLARS_MAX_THREADS", str(usable_cpus()))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # spinning would use up a shared or limited CPU
    # Looking for cycles among the libraries' objects, as they load and again at the exit, is a tenth of a daily run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if sys.platform == "linux":
        import ctypes

        # Otherwise each view's arrays go back to the kernel, and the next view faults them in again.
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_TOP_PAD, _SPARE_HEAP_BYTES)

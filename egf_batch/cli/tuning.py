"""Settings of the whole process, which a command may change and a library may not."""

import atexit
import gc
import os

from egf_batch.cpus import usable_cpus


def tune_process() -> None:
    # Read when the libraries load, so that they start no more threads than they will use.
    os.environ.setdefault("POLARS_MAX_THREADS", str(usable_cpus()))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # spinning would use up a shared or limited CPU
    # Looking for cycles among the libraries' objects, as they load and again at the exit, is a tenth of a daily run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

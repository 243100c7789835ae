"""What a command costs, as a whole process."""

import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def timed(*command: object, repeats: int = 1, environ: Mapping[str, str] | None = None) -> Cost:
    """The median of the repeats."""
    costs = []
    for _ in range(repeats):
        measuring = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
        done = subprocess.run(measuring, capture_output=True, text=True, env={**os.environ, **(environ or {})})
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        output, _, figures = done.stdout.rstrip().rpartition("\n")
        seconds, cpu_seconds, peak_mb = map(float, figures.split())
        costs.append(Cost(seconds, cpu_seconds, peak_mb, output))
    return statistics.median_low(costs)


def in_turn(commands: Mapping[str, Sequence[object]], rounds: int) -> dict[str, Cost]:
    """The median of each. They take turns, so that a slow minute of the machine slows them all."""
    by_round = [{name: timed(*command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: statistics.median_low(costs[name] for costs in by_round) for name in commands}

"""Wall time, peak memory and S3 requests of every command and its Python call, beside the peers.

python -m benchmarks.speed de.parquet [PART ...] [--statsforecast PYTHON]

Needs `minio` on PATH, and a machine that does nothing else. A Python call is timed after `import egf_batch.api`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.protocol import COMMAND, markdown
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import ZONES
from egf_batch.history.archive import write_history
from egf_batch.models.versions import Registry, change_registry, read_files, starter_version, write_files
from egf_batch.settings import load_settings
from egf_batch.sources.simulated import simulate
from tests.store.proxy import faulty
from tests.support.servers import CLOSED_URL, MINIO_KEYS, minio_server
from tests.support.services import Smard

DAY = "2024-06-15"
FORECAST = ("forecast", "--offline", "--date", DAY)
HEADER = ["", "Wall s", "Peak MB", "Python call s", "On MinIO s", "S3 requests"]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def timed(*command: object, repeats: int = 1, environ: dict[str, str] | None = None) -> Cost:
    """The median of the repeats."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            started = time.perf_counter()
            # A child's peak memory starts from its parent's, so a small process in between does the measuring.
            measuring = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
            done = subprocess.run(measuring, stdout=output, stderr=errors, env=os.environ | (environ or {}))
            elapsed_s = time.perf_counter() - started
            output.seek(0), errors.seek(0)
            if done.returncode:
                sys.exit(f"{command} failed after {elapsed_s:.1f} s:\n{errors.read()}")
            *lines, seconds, peak_kb = output.read().splitlines()
            costs.append(Cost(float(seconds), int(peak_kb) / 1024, "\n".join(lines)))
    return statistics.median_low(costs)


_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss, sep="\\n")
sys.exit(bool(status))
"""
_CALL = "import time, egf_batch as egf, egf_batch.api; t = time.perf_counter(); egf.{}; print(time.perf_counter() - t)"


@dataclass
class Bench:
    table: Path
    work: Path
    statsforecast: Path | None

    counting: str  # a proxy in front of MinIO
    requests: list[str] = field(default_factory=list)

    def row(
        self, label: str, name: str, zone: str, arguments: Sequence[object], call: str, repeats: int = 3
    ) -> list[object]:
        """One command on the store `name`, in a folder and on MinIO, and its Python call on a copy of its own."""

        def run(store: str, repeats: int, **environ: str) -> Cost:
            return timed(COMMAND, *arguments, "--store", store, "--zone", zone, repeats=repeats, environ=environ)

        folder, python, remote, counted = self.stores(name)
        cost, on_minio = run(folder, repeats), run(remote, repeats)
        self.requests.clear()
        run(counted, 1, AWS_ENDPOINT_URL=self.counting)
        environ = {"EGF_STORE": python, "EGF_ZONE": zone}
        call_s = (
            float(timed(sys.executable, "-c", _CALL.format(call), repeats=repeats, environ=environ).output)
            if call
            else None
        )
        return [label, cost.seconds, cost.peak_mb, call_s, on_minio.seconds, len(self.requests)]

    def stores(self, name: str) -> list[str]:
        return [
            str(self.work / name),
            str(self.work / f"{name}-python"),
            f"s3://egf/{name}",
            f"s3://egf/{name}-counted",
        ]

    def fill(self, name: str, zone: str, table: pl.DataFrame | None = None) -> None:
        """Give each store the starter's files as a version that may issue on any day: only their speed matters here."""
        germany = ZONES["DE-LU"]
        starter = starter_version(germany)
        version = replace(starter, id="timing", until=date(2000, 1, 1), unseen_from=date(2000, 1, 1))
        for address in self.stores(name):
            settings = load_settings(address, zone)
            files = {model: read_files(settings.store, germany, starter, model) for model in starter.models}
            write_files(settings.store, settings.zone, version, files, {})
            change_registry(settings.store, settings.zone, lambda _: Registry((version,), (version.id,)))
            if table is not None:
                write_history(
                    settings.store, settings.zone, Readings(table, "simulated" if settings.zone.simulated else "smard")
                )

    def weeks(self, count: int) -> pl.DataFrame:
        return (
            pl.read_parquet(self.table).filter(pl.col("time").dt.date() <= date.fromisoformat(DAY)).tail(count * 7 * 96)
        )


def commands(bench: Bench) -> None:
    def simulated(first_year: int, last_year: int) -> pl.DataFrame:
        return simulate(ZONES["SIMULATED"], date(first_year, 7, 1), date(last_year, 6, 30)).with_columns(simulated=True)

    histories = {
        "8 weeks": ("DE-LU", bench.weeks(8)),
        "6 years": ("DE-LU", pl.read_parquet(bench.table)),
        "1 simulated year": ("SIMULATED", simulated(2023, 2024)),
        "60 simulated years": ("SIMULATED", simulated(1990, 2050)),
    }
    for label, (zone, table) in histories.items():
        name, file, out = label.replace(" ", "-"), bench.work / "history.parquet", bench.work / "out"
        table.write_parquet(file)
        bench.fill(name, zone)
        week = ("--from", "2024-06-08", "--to", "2024-06-14")
        cases: list[tuple[str, Sequence[object], str, int]] = [
            ("import", ("import", file), f"import_files('{file}')", 1),
            ("forecast", FORECAST, f"forecast('{DAY}', offline=True)", 5),
            ("forecast --days 7", (*FORECAST, "--days", 7), f"forecast('{DAY}', days=7, offline=True)", 1),
            ("backtest, a week", ("backtest", *week), "backtest('2024-06-08', '2024-06-14')", 1),
            ("export", ("export", "--output", f"{out}.parquet"), "load_history()", 1),
            ("profile", ("profile",), "profile()", 1),
            ("report", ("report", "--output", f"{out}.html"), f"write_report(egf.read_run(), '{out}.html')", 1),
            ("window", ("window", "--date", DAY), f"window(3, '{DAY}')", 1),
            ("status", ("status",), "", 1),
            ("replay", ("replay",), "", 1),
        ]
        cases = cases[:2] if label == "1 simulated year" else cases
        markdown(f"With {label}", HEADER, (bench.row(f"`{case}`", name, zone, *rest) for case, *rest in cases))


def zones(bench: Bench) -> None:
    names = [name for name, zone in ZONES.items() if zone.timezone != "Europe/Berlin" and not zone.simulated][:30]
    for name in names:
        bench.fill("zones", name, bench.weeks(16))  # Germany's data stands in for each zone's
    markdown("30 zones", HEADER, [bench.row("`forecast`", "zones", ",".join(names), FORECAST, "", 1)])


def long_jobs(bench: Bench) -> None:
    markdown("Long jobs, in a folder", HEADER[:3], _long_jobs(bench))


def _long_jobs(bench: Bench) -> Iterator[list[object]]:
    yield ["`--help`", *timed(COMMAND, "--help", repeats=5)[:2]]
    with Smard(pl.read_parquet(bench.table)) as server:
        period = ("--from", "2020-01-01", "--to", "2024-12-31", "--store", bench.work / "fetched")
        yield [
            "`fetch`, five years from a loopback SMARD",
            *timed(COMMAND, "fetch", *period, environ=server.environ)[:2],
        ]
    yield ["`demo`", *timed(COMMAND, "demo", "--store", bench.work / "demo")[:2]]
    bench.fill("year", "DE-LU", pl.read_parquet(bench.table))
    year = ("--from", "2024-01-01", "--to", "2024-12-31", "--output", bench.work / "year.parquet")
    yield ["`backtest`, a year", *timed(COMMAND, "backtest", "--store", bench.work / "year", *year)[:2]]


def training(bench: Bench) -> None:
    where = ("--store", bench.work / "trained")
    timed(COMMAND, "import", *where, bench.table)
    cost = timed(COMMAND, "train", *where, "--offline", "--until", "2023-12-31")
    markdown("Training", HEADER[:3], [["`train`, five years", *cost[:2]]])


def peers(bench: Bench) -> None:
    markdown("Peers", HEADER[:3], _peers(bench))


def _peers(bench: Bench) -> Iterator[list[object]]:
    peer = (sys.executable, "-m", "benchmarks.peer_commands")
    if bench.statsforecast:
        bench.weeks(5).head(-96).write_parquet(recent := bench.work / "recent.parquet")
        script = Path(__file__).with_name("peer_statsforecast.py")
        yield ["statsforecast, one day", *timed(bench.statsforecast, script, recent)[:2]]
    if find_spec("chronos"):
        one, four = (timed(*peer, "chronos", bench.table, DAY, days) for days in (1, 4))
        yield ["Chronos-2, one day from a cold start", *one[:2]]
        yield [
            "Chronos-2, a year, extrapolated from three more days",
            (four.seconds - one.seconds) / 3 * 366,
            four.peak_mb,
        ]
    yield ["LightGBM, tuning and training", *timed(*peer, "lightgbm", bench.table, "2024-01-01")[:2]]
    yield ["pmdarima, fitting every series", *timed(*peer, "pmdarima", bench.table, DAY)[:2]]


PARTS = {part.__name__: part for part in (commands, zones, long_jobs, peers, training)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path, help="Germany's wide table of 2019 to 2024")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--statsforecast", type=Path, help="a Python that has statsforecast")
    options = parser.parse_args()
    closed = dict.fromkeys(("EGF_ENTSOE_URL", "EGF_SMARD_URL", "EGF_WEATHER_URL"), CLOSED_URL)
    os.environ.update(MINIO_KEYS | closed, AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    requests: list[str] = []
    with (
        tempfile.TemporaryDirectory() as work,
        minio_server(Path(work)) as minio,
        faulty(minio, lambda method, _: requests.append(method)) as counting,
    ):
        os.environ["AWS_ENDPOINT_URL"] = minio
        for name in options.parts or PARTS:
            PARTS[name](Bench(options.table, Path(work), options.statsforecast, counting, requests))


if __name__ == "__main__":
    main()

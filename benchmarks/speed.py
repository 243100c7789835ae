"""Wall time, peak memory and S3 requests of every command and its Python call, beside the peers.

python -m benchmarks.speed de.parquet [PART ...] [--statsforecast PYTHON]

Needs `minio` on PATH, and a machine that does nothing else. A Python call is timed after all of egf_batch is loaded.
"""

import argparse
import compileall
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import polars as pl

import egf_batch
from benchmarks.protocol import COMMAND, markdown
from benchmarks.stopwatch import Cost, in_turn, timed
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import ZONES
from egf_batch.history.archive import write_history
from egf_batch.registry.versions import Registry, change_registry, read_files, starter_version, write_files
from egf_batch.settings import load_settings
from egf_batch.sources.simulated import simulate
from testbed.proxy import faulty
from testbed.servers import CLOSED_URL, MINIO_KEYS, minio_server
from testbed.services import Smard

DAY = "2024-06-15"
FORECAST = ("forecast", "--offline", "--date", DAY)
PEER = (sys.executable, "-m", "benchmarks.peer_commands")
HEADER = ["", "Wall s", "CPU s", "Peak MB", "Python call s", "On MinIO s", "S3 requests"]


_CALL = (
    "import time, egf_batch as egf; [getattr(egf, name) for name in egf.__all__]; "
    "t = time.perf_counter(); {}; print(time.perf_counter() - t)"
)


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
        return [label, *cost[:3], call_s, on_minio.seconds, len(self.requests)]

    def stores(self, name: str) -> list[str]:
        return [
            str(self.work / name),
            str(self.work / f"{name}-python"),
            f"s3://egf/{name}",
            f"s3://egf/{name}-counted",
        ]

    def fill(self, name: str, zone: str, table: pl.DataFrame | None = None, copies: int = 4) -> None:
        """Give each store the starter's files as a version that may issue on any day: only their speed matters here."""
        germany = ZONES["DE-LU"]
        starter = starter_version(germany)
        version = replace(starter, id="timing", until=date(2000, 1, 1), unseen_from=date(2000, 1, 1))
        for address in self.stores(name)[:copies]:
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


def _simulated(first_year: int, last_year: int) -> pl.DataFrame:
    return simulate(ZONES["SIMULATED"], date(first_year, 7, 1), date(last_year, 6, 30))


def daily(bench: Bench) -> None:
    def ours(name: str, zone: str, table: pl.DataFrame) -> Sequence[object]:
        bench.fill(name, zone, table, copies=1)
        return (COMMAND, *FORECAST, "--store", bench.stores(name)[0], "--zone", zone)

    commands = {"`forecast`": ours("daily", "DE-LU", pl.read_parquet(bench.table))}
    if bench.statsforecast:
        bench.weeks(5).head(-96).write_parquet(recent := bench.work / "recent.parquet")
        commands["statsforecast"] = (bench.statsforecast, Path(__file__).with_name("peer_statsforecast.py"), recent)
    if find_spec("chronos"):
        commands["Chronos-2, from a cold start"] = (*PEER, "chronos", bench.table, DAY, 1)
    commands["`forecast`, 1 simulated year stored"] = ours("1-year", "SIMULATED", _simulated(2023, 2024))
    commands["`forecast`, 60 simulated years stored"] = ours("60-years", "SIMULATED", _simulated(1990, 2050))
    costs = in_turn(commands, rounds=9)
    rows = ([name, *cost[:3], cost.seconds / costs["`forecast`"].seconds] for name, cost in costs.items())
    markdown("One day's forecast", [*HEADER[:4], "Times ours"], rows)


def commands(bench: Bench) -> None:
    histories = {
        "8 weeks": ("DE-LU", bench.weeks(8)),
        "6 years": ("DE-LU", pl.read_parquet(bench.table)),
        "60 simulated years": ("SIMULATED", _simulated(1990, 2050).with_columns(simulated=True)),
    }
    for label, (zone, table) in histories.items():
        name, file, out = label.replace(" ", "-"), bench.work / "history.parquet", bench.work / "out"
        table.write_parquet(file)
        bench.fill(name, zone)
        week = ("--from", "2024-06-08", "--to", "2024-06-14")
        cases: list[tuple[str, Sequence[object], str, int]] = [
            ("import", ("import", file), f"egf.import_files('{file}')", 1),
            ("forecast", FORECAST, f"egf.forecast('{DAY}', offline=True)", 5),
            ("forecast --days 7", (*FORECAST, "--days", 7), f"egf.forecast('{DAY}', days=7, offline=True)", 3),
            ("backtest, a week", ("backtest", *week), "egf.backtest('2024-06-08', '2024-06-14')", 1),
            ("export", ("export", "--output", f"{out}.parquet"), "egf.load_history()", 1),
            ("profile", ("profile",), "egf.profile()", 1),
            ("report", ("report", "--output", f"{out}.html"), f"egf.write_report(egf.read_run(), '{out}.html')", 1),
            ("window", ("window", "--date", DAY), f"egf.window(3, '{DAY}')", 1),
            ("status", ("status",), "", 1),
            ("models list", ("models", "list"), "", 1),
            ("models promote", ("models", "promote", "timing"), "", 1),
            ("replay", ("replay",), "", 1),
        ]
        markdown(f"With {label}", HEADER, (bench.row(f"`{case}`", name, zone, *rest) for case, *rest in cases))


def long_jobs(bench: Bench) -> None:
    markdown("Long jobs", HEADER, _long_jobs(bench))


def _long_jobs(bench: Bench) -> Iterator[list[object]]:
    names = [name for name, zone in ZONES.items() if zone.timezone != "Europe/Berlin" and not zone.simulated][:30]
    for name in names:
        bench.fill("zones", name, bench.weeks(16))  # Germany's data stands in for each zone's
    each = f"[egf.forecast('{DAY}', offline=True, zone=zone) for zone in {names}]"
    yield bench.row("`forecast`, 30 zones", "zones", ",".join(names), FORECAST, each, 1)

    bench.fill("year", "DE-LU", pl.read_parquet(bench.table))
    year = ("backtest", "--from", "2024-01-01", "--to", "2024-12-31", "--output", bench.work / "year.parquet")
    yield bench.row("`backtest`, a year", "year", "DE-LU", year, "egf.backtest('2024-01-01', '2024-12-31')", 1)

    with Smard(pl.read_parquet(bench.table)) as server, patch.dict(os.environ, server.environ):
        years, call = ("fetch", "--from", "2020-01-01", "--to", "2024-12-31"), "egf.fetch('2020-01-01', '2024-12-31')"
        yield bench.row("`fetch`, five years from a loopback SMARD", "fetched", "DE-LU", years, call, 1)
    yield ["`demo`", *timed(COMMAND, "demo", "--store", bench.work / "demo")[:3], None, None, None]
    yield ["`--help`", *timed(COMMAND, "--help", repeats=5)[:3], None, None, None]


def peers(bench: Bench) -> None:
    markdown("The peers' long jobs", HEADER[:4], _peers(bench))


def _peers(bench: Bench) -> Iterator[list[object]]:
    if find_spec("chronos"):
        one, four = (timed(*PEER, "chronos", bench.table, DAY, days) for days in (1, 4))
        year_s = [(long - short) / 3 * 366 for short, long in zip(one[:2], four[:2], strict=True)]
        yield ["Chronos-2, a year, extrapolated from three days", *year_s, four.peak_mb]
    yield ["LightGBM, tuning and training", *timed(*PEER, "lightgbm", bench.table, "2024-01-01")[:3]]
    yield ["pmdarima, fitting every series", *timed(*PEER, "pmdarima", bench.table, DAY)[:3]]


def training(bench: Bench) -> None:
    where = ("--store", bench.work / "trained")
    timed(COMMAND, "import", *where, bench.table)
    cost = timed(COMMAND, "train", *where, "--offline", "--until", "2023-12-31")
    markdown("Training", HEADER[:4], [["`train`, five years", *cost[:3]]])


PARTS = {part.__name__: part for part in (daily, commands, long_jobs, peers, training)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path, help="Germany's wide table of 2019 to 2024")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--statsforecast", type=Path, help="a Python that has statsforecast")
    options = parser.parse_args()
    closed = dict.fromkeys(("EGF_ENTSOE_URL", "EGF_SMARD_URL", "EGF_WEATHER_URL"), CLOSED_URL)
    os.environ.update(MINIO_KEYS | closed, AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    # As pip leaves them. Some installers do not, and where Python may not write, each start would compile them anew.
    peer_packages = options.statsforecast.parent.parent / "lib" if options.statsforecast else None
    for folder in filter(None, (Path(egf_batch.__file__).parent, sysconfig.get_path("purelib"), peer_packages)):
        compileall.compile_dir(folder, quiet=2, workers=0)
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

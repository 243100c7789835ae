"""How fast XML is read beside entsoe-py, and how the time to import grows with the data.

python -m benchmarks.reading de.parquet
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

import polars as pl
from entsoe.parsers import parse_generation

from egf_batch.cli.tuning import tune_process
from egf_batch.grid.days import SLOTS, STEP
from egf_batch.grid.zones import find_zone
from egf_batch.pipelines.import_files import import_files
from egf_batch.settings import load_settings
from egf_batch.sources.entsoe import xml as entsoe_xml
from testbed import documents

ZONE = find_zone("DE-LU")
SMARD_HEADERS = {
    "biomass": "Biomasse", "hydro": "Wasserkraft", "wind_offshore": "Wind Offshore", "wind_onshore": "Wind Onshore",
    "solar": "Photovoltaik", "other_renewable": "Sonstige Erneuerbare", "nuclear": "Kernenergie",
    "lignite": "Braunkohle", "hard_coal": "Steinkohle", "gas": "Erdgas", "other_fossil": "Sonstige Konventionelle",
}  # fmt: skip


def best_s(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def xml(table: pl.DataFrame) -> bytes:
    series = [
        documents.time_series(documents.periods(table.select("time", name).drop_nulls(), STEP), ZONE.eic, psr_type=code)
        for name, code in documents.PSR_TYPES.items()
        if name in table.columns
    ]
    return documents.market_document("A75", "A16", series)


def wide_csv(table: pl.DataFrame) -> bytes:
    return table.write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ").encode()


def smard_csv(table: pl.DataFrame) -> bytes:
    ends = {"Datum von": timedelta(0), "Datum bis": STEP}
    german = table.select(
        *((pl.col("time") + shift).dt.convert_time_zone(ZONE.timezone).alias(name) for name, shift in ends.items()),
        *((pl.col(name) / 4).alias(f"{header} [MWh]") for name, header in SMARD_HEADERS.items()),
    )
    options = {"datetime_format": "%d.%m.%Y %H:%M", "float_precision": 2, "decimal_comma": True, "null_value": "-"}
    return german.write_csv(separator=";", **options).encode()


def web_csv(table: pl.DataFrame) -> bytes:
    start, end = ((pl.col("time") + shift).dt.strftime("%d/%m/%Y %H:%M:%S") for shift in (timedelta(0), STEP))
    types = {name: code for name, code in documents.PSR_TYPES.items() if name in table.columns}
    long = table.rename(types).unpivot(list(types.values()), index="time")
    columns = {"MTU (UTC)": start + " - " + end, "Area": pl.lit("BZN|DE-LU"), "Production Type": "variable"}
    return long.select(**columns, **{"Generation (MW)": "value"}).write_csv(quote_style="always").encode()


def import_in_process(path: Path) -> None:
    with tempfile.TemporaryDirectory() as store:
        import_files(load_settings(store, ZONE.name), [path])


def import_as_command(path: Path) -> None:
    with tempfile.TemporaryDirectory() as store:
        command = [Path(sys.executable).with_name("egf-batch"), "import", path, "--store", store, "--zone", ZONE.name]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main(table: pl.DataFrame, folder: Path) -> None:
    tune_process()  # as every command does
    month = xml(table[-31 * SLOTS :])
    ours = best_s(lambda: entsoe_xml.read_document(entsoe_xml.parse(month), ZONE), repeats=5)
    theirs = best_s(lambda: parse_generation(month.decode()))
    print(f"A month of generation as XML, {month.count(b'<Point>'):,} points")
    print(f"  entsoe-py {theirs:.2f} s, egf-batch {ours:.3f} s: {theirs / ours:.0f} times faster")

    print("Import: a year as a whole command; then, in one process, some days and ten times as many")
    path = folder / "data"
    for write, days in ((wide_csv, 200), (smard_csv, 200), (web_csv, 200), (xml, 36)):
        seconds = []
        for run, count in ((import_as_command, 365), (import_in_process, days), (import_in_process, 10 * days)):
            path.write_bytes(write(table[-count * SLOTS :]))
            seconds.append(best_s(partial(run, path)))
        year, few, many = seconds
        print(f"  {write.__name__:10} {year:.2f} s; {days} days {few:.2f} s, {many:.2f} s: {many / few:.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a wide German table of at least 2,000 days")
    with tempfile.TemporaryDirectory() as scratch:
        main(pl.read_parquet(parser.parse_args().table), Path(scratch))

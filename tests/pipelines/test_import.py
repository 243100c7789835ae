import csv
import json

import polars as pl
import pytest

from egf_batch.grid.zones import find_zone
from egf_batch.history.archive import read_history, read_index
from egf_batch.store import open_store
from testbed.documents import market_document, period, time_series
from tests.support.cli import contents, egf
from tests.support.readings import DE_LU, QUARTER, lively, rows, utc

SMARD_PRICE = "Datum von;Datum bis;Deutschland/Luxemburg [€/MWh]\n15.06.2024 12:00;15.06.2024 13:00;5,00\n"
SMARD_GAS = SMARD_PRICE.replace("Deutschland/Luxemburg [€/MWh]", "Erdgas [MWh]")
ENTSOE_LOAD = ",Actual Load\n2024-06-15 12:00:00+02:00,7\n"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Works in an empty folder, with the default store; gives a function that saves a file there."""
    monkeypatch.chdir(tmp_path)

    def save(name, content):
        content.write_parquet(name) if isinstance(content, pl.DataFrame) else (tmp_path / name).write_text(content)
        return name

    return save


def exported(*options):
    egf("export", "--output", "out.parquet", *options)
    return pl.read_parquet("out.parquet")


def publisher(zone="DE-LU"):
    return read_index(open_store("egf-store"), find_zone(zone)).publisher


@pytest.mark.parametrize("suffix", ["parquet", "csv", "json"])
def test_an_export_imports_again(here, store_address, suffix):
    table = lively("2022-10-29", 3).with_columns(pl.when(pl.col("gas") > 5000).then("gas"), flow_to_DK1=1 / 3)
    egf("import", here("in.parquet", table), "--store", store_address)
    egf("export", "--output", f"again.{suffix}", "--store", store_address)
    egf("import", f"again.{suffix}")
    assert exported().equals(table)


def test_export_takes_local_days_inclusively(here):
    egf("import", here("in.parquet", lively("2022-10-28", 5)))
    times = exported("--from", "2022-10-30", "--to", "2022-10-30")["time"]
    assert (len(times), times[0]) == (100, utc("2022-10-29T22:00"))
    assert (
        "no history of DE-LU for those days"
        in egf("export", "--from", "2023-01-01", "--output", "a.csv", exit_code=2).stderr
    )


def test_it_prints_series_period_and_gaps_and_the_same_file_twice_changes_nothing(here):
    name = here("in.parquet", rows("2024-06-15T10", load=[1, None, 3]))
    printed = " ".join(egf("import", name).stdout.split())
    assert "load 2024-06-15 12:00 CEST to 2024-06-15 12:30 CEST 2 quarter hours, 1 missing" in printed
    before = contents(open_store("egf-store"))
    summary = json.loads(egf("import", name, "--json").stdout)
    assert (summary["changed"], summary["files"][0]["series"][0]["missing"]) == (False, 1)
    assert contents(open_store("egf-store")) == before


def test_files_import_together_or_not_at_all_and_the_later_one_wins(here):
    first, second = (here(f"{mw}.parquet", rows("2024-06-15", load=[mw])) for mw in (1, 2))
    assert "bad.csv" in egf("import", first, here("bad.csv", "time,load\nnoon,1\n"), exit_code=2).stderr
    assert contents(open_store("egf-store")) == {}
    egf("import", second, first, second)
    assert exported()["load"].to_list() == [2]


def test_totals_are_unknown_where_only_some_types_have_arrived(here):
    start = utc("2024-06-15")
    series = [
        time_series(period(start, start + quarters * QUARTER, [(1, 10)]), into=DE_LU.eic, psr_type=code)
        for code, quarters in (("B19", 2), ("B11", 2), ("B12", 1), ("B04", 1))
    ]
    egf("import", here("a.xml", market_document("A75", "A16", series).decode()))
    assert exported().select("wind_onshore", "hydro", "gas").rows() == [(10, 20, 10), (10, None, None)]


@pytest.mark.parametrize(
    ("zone", "columns", "expected"),
    [
        ("DE-LU", ["gas"], "smard"),
        ("DE-LU", ["gas", "waste"], "entsoe"),
        ("FR", ["gas"], "entsoe"),
        ("DE-LU", ["price"], None),
        ("SIMULATED", ["gas", "simulated"], "simulated"),
    ],
)
def test_a_wide_table_has_the_publisher_that_its_columns_show(here, zone, columns, expected):
    egf("import", here("in.parquet", rows("2024-06-15", **{name: [1] for name in columns})), "--zone", zone)
    assert publisher(zone) == expected


def test_a_price_binds_to_no_publisher_but_a_load_does(here):
    egf("import", here("price.csv", SMARD_PRICE))
    egf("import", here("load.csv", ENTSOE_LOAD), "price.csv")
    assert publisher() == "entsoe"
    egf("export", "--output", "own.csv")
    egf("import", "own.csv")
    assert "--switch-source" in egf("import", here("gas.csv", SMARD_GAS), exit_code=2).stderr
    assert "gas.csv is from SMARD" in egf("import", "load.csv", "gas.csv", "--store", "new", exit_code=2).stderr


def test_simulated_and_real_data_never_mix(here):
    simulated = here("in.parquet", rows("2024-06-15", price=[1], simulated=[1]))
    assert "never mixed" in egf("import", simulated, exit_code=2).stderr
    real = here("real.parquet", rows("2024-06-15", price=[1]))
    assert "never mixed" in egf("import", real, "--zone", "SIMULATED", exit_code=2).stderr


def test_every_expected_value_of_the_real_files_comes_out(here, shared):
    expected = list(csv.DictReader((shared / "formats/expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert expected
    for row in expected:
        options = ("--store", row["file"].replace("/", "-"), "--zone", row["zone"])
        egf("import", shared / "formats" / row["file"], *options)
        found = exported(*options).select("time", row["series"]).drop_nulls()
        first, last = (utc(row[name]) for name in ("first_time_utc", "last_time_utc"))
        quarters = 4 if last.minute == 0 else 1  # an hourly file ends on the hour
        assert (found["time"][0], found["time"][-1]) == (first, last + (quarters - 1) * QUARTER), row
        assert len(found) == quarters * int(row["count_of_values"]), row
        assert found[row["series"]].mean() == pytest.approx(float(row["mean_mw"]), abs=0.001), row


def test_the_real_answers_revision_pumping_and_flows(here, shared):
    xml = shared / "formats/entsoe-xml"
    for curve in ("a01", "a03"):
        egf("import", xml / f"a75_de_2021-01-01_{curve}.xml", "--zone", "DE")
    assert exported("--zone", "DE")["gas"].mean() == pytest.approx(8220.279, abs=0.001)

    egf("import", xml / "a75_de-lu_2024-06-15_a03.xml")
    stored, index = read_history(open_store("egf-store"), DE_LU)
    assert sum(stored[column].count() for column in index.spans) == 19 * 96
    assert stored["pumped_storage"].mean() == pytest.approx(1098, abs=0.5)

    egf("import", xml / "a75_fr_2024-06-15_a03_hourly.xml", "--zone", "FR")
    assert exported("--zone", "FR")["hydro"].count() == 96

    egf("import", *xml.glob("a11_*nl*.xml"), shared / "formats/smard-csv/Cross-border_physical_flows_2025-10_Hour.csv")
    flows = exported().select("flow_from_NL", "flow_to_NL").drop_nulls()
    assert (len(flows), flows.row(672), flows.min().row(0)) == (672 + 292, (1054.12, 1622.8), (0, 0))

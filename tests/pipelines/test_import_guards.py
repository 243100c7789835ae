"""What `import` refuses, what it lets pass, and what it says about both."""

import json
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import egf_batch
from egf_batch.grid.days import utc_now
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import find_zone
from egf_batch.history.index import Index
from egf_batch.history.merge import NO_ROWS, merge
from egf_batch.history.objections import ContradictionError, check_consistent, check_not_future
from egf_batch.history.sums import spans_of
from egf_batch.sources.files import read_file
from egf_batch.store import open_store
from tests.support.cli import contents, egf
from tests.support.readings import DE_LU, QUARTER, lively, rows, utc

WHOLE = lively("2024-03-01", 70)
STORED, INSIDE, AFTER = WHOLE[: 96 * 56], WHOLE[96 * 40 : 96 * 56], WHOLE[96 * 56 :]
POWER = pl.exclude("time", "price")


def objection(stored, *tables, zone=DE_LU):
    stored = merge(NO_ROWS, stored)
    named = [(f"file {number}", merge(NO_ROWS, table)) for number, table in enumerate(tables)]
    try:
        check_consistent(named, zone, stored, Index(spans=spans_of(stored)))
    except ContradictionError as error:
        return str(error)
    return None


def during(first_day, days, value, name):
    start = utc("2024-03-01") + timedelta(first_day)
    inside = pl.col("time").is_between(start, start + timedelta(days), "left")
    return pl.when(inside).then(value).otherwise(name).alias(name)


@pytest.fixture
def save(tmp_path):
    def saved(table, name="table"):
        table.write_parquet(tmp_path / f"{name}.parquet")
        return tmp_path / f"{name}.parquet"

    return saved


@pytest.mark.parametrize("part", [INSIDE, AFTER, AFTER[:8], lively("2021-01-01", 7)], ids=["in", "next", "2h", "far"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t.with_columns(POWER / 1000), "in GW"),
        (lambda t: t.with_columns(POWER * 1000), "in kW"),
        (lambda t: t.select("time", pl.col("gas", "lignite", "hydro") / 1000), "in GW"),
        (lambda t: t.select("time", pl.col("load") / 200), "meter"),
        (lambda t: t.with_columns(POWER / 4), "MWh per quarter hour"),
        (lambda t: t.with_columns(POWER / 7), "another country"),
    ],
)
def test_another_scale_is_refused_with_its_likely_cause(part, spoil, cause):
    assert objection(STORED, part) is None
    assert cause in objection(STORED, spoil(part))


@pytest.mark.parametrize("part", [INSIDE, AFTER], ids=["in", "next"])
@pytest.mark.parametrize("name", ["gas", "solar", "other_renewable", "tso_wind_onshore", "price"])
@pytest.mark.parametrize("times", [0.001, 1000])
def test_one_column_in_another_unit_is_named_alone(part, name, times):
    (line,) = objection(STORED, part.with_columns(pl.col(name) * times)).splitlines()[1:-1]
    assert line.startswith(f"  {name} averages")


def test_a_wrong_part_does_not_hide_in_a_long_right_file():
    assert "load" in objection(STORED, WHOLE.with_columns(during(20, 7, pl.col("load") / 1000, "load")))
    assert "empty cells" in objection(STORED, WHOLE.with_columns(during(20, 14, 0, "lignite")))


@pytest.mark.parametrize(
    "table",
    [
        INSIDE.with_columns(POWER * 1.08),
        INSIDE.with_columns(pl.col("gas") * 1.5, pl.col("other_renewable") * 4),
        INSIDE[:3].with_columns(POWER * 1.5).select("time", "load"),
        INSIDE.with_columns(during(45, 0.1, 400_000, "load")),
        AFTER.with_columns(lignite=0.0),
        AFTER.with_columns(pl.col("hard_coal") / 50, pl.col("wind_offshore") * 5, nuclear=1_400.0),
        AFTER.with_columns(during(57, 2, 0, "load")),
        lively("2024-12-01", 14).with_columns(pl.col("load") * 1.8, pl.col("solar") / 200),
    ],
    ids=["revised", "redefined", "few", "spike", "closed", "fleet", "faulty", "winter"],
)
def test_what_real_sources_do_passes(table):
    assert objection(STORED, table) is None


@pytest.mark.parametrize("days", [0.01, 0.25, 5, 14])
@pytest.mark.parametrize(("name", "times"), [("lignite", 0), ("gas", 10), ("load", 0.7), ("tso_solar", 1000)])
def test_a_file_that_mends_a_stored_fault_passes(name, times, days):
    faulty = STORED.with_columns(during(30, days, pl.col(name) * times, name))
    assert objection(faulty, STORED) is None
    assert objection(faulty, STORED.filter(faulty[name] != STORED[name]).select("time", name)) is None
    assert days < 14 or name in objection(STORED, faulty)


def test_the_files_of_one_import_are_held_against_each_other_but_a_first_file_against_nothing():
    in_gw = AFTER.with_columns(POWER / 1000)
    assert objection(NO_ROWS, pl.concat([STORED, in_gw])) is objection(NO_ROWS, STORED, AFTER) is None
    assert "file 1 contradicts the files before it" in objection(NO_ROWS, STORED, in_gw)
    assert "for the whole grid" in objection(NO_ROWS, AFTER.select("time", "load"), in_gw.drop("load", "tso_load"))


def test_the_real_tables(shared):
    def table(name, zone):
        found = read_file(shared / f"data/{name}.parquet", find_zone(zone))[1].table
        return found.filter(pl.col("time").dt.year().is_between(2021, 2022))

    de, hourly = table("de", "DE-LU"), table("zones/DE-LU", "DE-LU")
    assert objection(de, hourly) is objection(hourly, de) is objection(de, table("de_entsoe", "DE-LU")) is None
    early = pl.col("time") < utc("2022-01-01")
    assert objection(de.filter(early), de.filter(~early)) is objection(de.filter(~early), de.filter(early)) is None
    for zone in ("FR", "ES", "IT", "PL", "NL", "AT"):
        other = table(f"zones/{zone}", zone)
        assert "another country" in objection(de, other)
        assert objection(de.filter(early), other.filter(~early))
        assert objection(other.filter(early), other.filter(~early), zone=find_zone(zone)) is None


def test_refusal_force_and_undo_on_the_command_line(store, store_address, save):
    def run(*arguments, **more):
        return egf("import", *arguments, "--store", store_address, **more)

    assert f"Values: {len(STORED) * 16:,} added, 0 changed." in run(save(STORED)).stdout
    before, history = contents(store), egf_batch.load_history(store=store_address)
    wrong = save(WHOLE[len(STORED) - 96 : len(STORED) + 10].select("time", pl.col("load") / 1000))
    message = run(wrong, exit_code=2).stderr
    assert all(
        text in message for text in ("load averages 55 MW on 2024-04-25", "1,000 times smaller", "GW", "--force")
    )
    assert contents(store) == before
    summary = json.loads(run(wrong, "--force", "--json").stdout)
    assert (summary["values_added"], summary["values_changed"]) == (10, 96)
    assert "Values: 10 removed, 96 restored" in run("--undo").stdout
    assert egf_batch.load_history(store=store_address).equals(history)
    for arguments, text in ((["--undo"], "no import to take"), ([], "Name the files"), ([wrong, "--undo"], "no files")):
        assert text in run(*arguments, exit_code=2).stderr


def test_another_countrys_table_is_not_blamed_on_its_publisher(tmp_path, save):
    egf("import", save(STORED), "--store", tmp_path / "store")
    for times, advice in ((0.5, "check --zone"), (1, "--switch-source")):
        table = save(INSIDE.with_columns(POWER * times, waste=100.0))
        assert advice in egf("import", table, "--store", tmp_path / "store", exit_code=2).stderr


def test_the_same_from_python(tmp_path, save):
    where = {"store": tmp_path / "store"}
    egf_batch.import_files(save(STORED), **where)
    wrong = save(INSIDE.select("time", pl.col("load") * 1000))
    with pytest.raises(InputError, match="contradicts"):
        egf_batch.import_files(wrong, **where)
    assert egf_batch.import_files(wrong, force=True, **where).values_changed == len(INSIDE)
    undone = egf_batch.import_files(undo=True, **where)
    assert (undone.values_changed, undone.undone.files, undone.publisher) == (len(INSIDE), ("table.parquet",), "smard")


def test_perfect_weather_is_counted_and_can_be_taken_back(tmp_path, save):
    store = tmp_path / "store"
    egf("import", save(INSIDE), "--store", store)
    columns = json.loads((store / "history/zone=DE-LU/index.json").read_text())["spans"]
    weather = save(rows("2024-04-12", step=4 * QUARTER, temperature_2m=[1, 2, 3]))
    assert "16 added" in egf("import", weather, "--perfect-weather", "--store", store).stdout
    assert "16 removed" in egf("import", "--undo", "--perfect-weather", "--store", store).stdout
    assert json.loads((store / "history/zone=DE-LU/index.json").read_text())["spans"] == columns


def test_measurements_from_the_future_are_refused_even_by_force_but_drivers_are_not(tmp_path, save):
    store, table = tmp_path / "store", lively(f"{utc_now().date() - timedelta(1)}", 3)
    assert "from the future" in egf("import", save(table), "--force", "--store", store, exit_code=2).stderr
    assert contents(open_store(str(store))) == {}
    measured = pl.exclude("time", "price", "^tso_.*$")
    egf("import", save(table.with_columns(pl.when(pl.col("time") < utc_now()).then(measured))), "--store", store)
    egf("import", save(table.with_columns(simulated=True)), "--store", store, "--zone", "SIMULATED")


@given(st.integers(-300, 300), st.sampled_from(["PT", "DE-LU", "FI"]), st.sampled_from(["reservoir", "flow_to_NL"]))
def test_the_future_begins_after_the_running_hour_on_any_clock(minutes_ahead, zone, name):
    table = [("a", rows("2024-10-27T01:00", **{name: [1]}))]
    now = (utc("2024-10-27T01:00") - timedelta(minutes=minutes_ahead)).astimezone(find_zone(zone).tz)
    if minutes_ahead > 50:
        with pytest.raises(InputError, match=name):
            check_not_future(table, find_zone(zone), now)
    else:
        assert check_not_future(table, find_zone(zone), now) is None

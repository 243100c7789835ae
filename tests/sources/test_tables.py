"""Tables as people save them."""

import io
import zipfile
from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import find_zone
from egf_batch.sources.files import file, read_file
from tests.support.readings import DE_LU, QUARTER, rows, utc, values

WIDE = "time,load,price\n2024-06-15T10:00:00Z,1002.5,-3\n2024-06-15T10:15:00Z,,4.25\n"
SMARD = "Datum von;Datum bis;Netzlast [MWh] Originalauflösungen;Pumpspeicher [MWh] Originalauflösungen\n"
OLD_WEB = '"Area","MTU","Fossil Gas  - Actual Aggregated [MW]"\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(data, name="data.csv", zone="DE-LU"):
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return read_file(folder / name, find_zone(zone))[1]

    return read


def workbook(cells, padding=b""):
    """The least that makes an xlsx file. `cells` are texts by place, such as A1."""
    body = "".join(f'<row r="{at[-1]}"><c r="{at}" t="str"><v>{text}</v></c></row>' for at, text in cells.items())
    link = 'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, kind_of, target in (
            ("", "officeDocument", "xl/workbook.xml"),
            ("workbook.xml", "worksheet", "worksheets/a.xml"),
        ):
            relation = (
                f'<Relationships><Relationship Id="a" Type="{kind}/{kind_of}" Target="{target}"/></Relationships>'
            )
            archive.writestr(f"{name and 'xl/'}_rels/{name}.rels", relation)
        archive.writestr("xl/workbook.xml", f'<workbook {link}><sheets><sheet name="a" r:id="a"/></sheets></workbook>')
        archive.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
        archive.writestr("padding", padding)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        WIDE.replace(",", ";").replace(".", ","),
        WIDE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        WIDE.replace("1002.5", '"1,002.5"').encode("utf-8-sig"),
        WIDE.replace("1002.5", "1 002.5").replace("-3", "\u22123").replace(",,", ",N/A,"),
        WIDE.upper().replace(",", " , "),
        "Grid data, exported 2024-07-01\n\n" + WIDE.replace("\n", "\n,,\n") + "Source: me\n",
        WIDE + WIDE,
        WIDE.replace("T10", " 12").replace("Z", "+02:00"),
        WIDE.replace("time", "Time (CET/CEST)").replace("2024-06-15T10", "15.06.24 12").replace(":00Z", ""),
        WIDE.replace("time", "time_utc").replace("2024-06-15T", "6/15/2024 ").replace(":00Z", " AM"),
        WIDE.replace("load,price", "Load [MW],Price (EUR/MWh)").replace("time", ""),
        '[{"time": "2024-06-15T10:15:00Z", "price": 4.25}, {"time": "2024-06-15T10:00Z", "load": 1002.5, "price": -3}]',
    ],
)
def test_a_table_saved_another_way_gives_the_same_values(read, saved):
    assert (
        read(saved)
        .table.select("time", "load", "price")
        .equals(rows("2024-06-15T10", load=[1002.5, None], price=[-3, 4.25]))
    )


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no known format"),
        ("time,load\n", "no values"),
        (WIDE.replace("Z", ""), r"line 2 has no time zone.*time \(UTC\)"),
        (WIDE.replace("2024-06-15", "01/02/2024"), "day/month or month/day"),
        (WIDE.replace("2024-06-15T10:15", "2024-06-31T10:15"), "line 3 is not a time"),
        (WIDE.replace("2024", "1024"), "year 1024"),
        (WIDE.replace("10:15", "10:05"), "lasts 5 minutes"),
        (WIDE.replace("15T10:15", "16T10:00"), "1,440 minutes apart"),
        (WIDE.replace(":00Z", ":20Z"), "not on a quarter hour"),
        (WIDE.replace("10:15", "10:00"), "lines 2 and 3 give different values"),
        (WIDE.replace("4.25", "#DIV/0!"), r"'#DIV/0!' in line 3 \(price\) is not a number"),
        (WIDE.replace("4.25", "1e999"), "not a finite number"),
        (WIDE.replace("4.25", '"4,25"'), "mixes decimal marks"),
        (WIDE.replace("4.25", "4,25"), "line 3 has more cells"),
        (WIDE[:-8], "cut off"),
        (WIDE.replace("load", "load (GW)"), "another unit"),
        (WIDE.replace("price", "Load"), "mean the same"),
        ("time;load\n2024-06-15T10:00Z;1.002\n", "thousands or as decimals"),
        ("time,zone,load\n2024-06-15T10:00Z,FR,1\n", "for FR, not DE-LU"),
        ("time (CET),load\n2024-03-31 02:15,1\n", "does not exist"),
        ("[" * 100_000, "JSON records"),
        (b"PAR1 and no more", "cut off"),
        (b"PK\x03\x04 and no more", "damaged"),
        (workbook({"A1": "time", "XFD1048576": "x"}), "more than 50,000,000 values"),
        ("<!DOCTYPE html><html>Maintenance</html>", "web page"),
        (bytes(range(256)) * 9, "no known format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_doubtful_file_is_refused_with_its_cause(read, saved, cause):
    with pytest.raises(InputError, match=f"Cannot read .*data.csv: .*{cause}"):
        read(saved)


@given(st.sampled_from([WIDE, SMARD + "15.06.2024 12:00;15.06.2024 12:15;1.002,00;-\n"]), st.data())
def test_a_garbled_file_is_read_or_refused_but_never_crashes(read, text, data):
    at = data.draw(st.integers(0, len(text)))
    garbled = (
        text[:at] + data.draw(st.text('",;\n\r\0 -:.9é{}', max_size=3)) + text[at + data.draw(st.integers(0, 3)) :]
    )
    try:
        table = read(garbled).table
    except InputError:
        return
    assert table["time"].is_unique().all()


def test_sizes_are_limited_packed_and_unpacked(read, monkeypatch):
    cells = {"A1": "time", "B1": "load", "A2": "2024-06-15T10:00Z", "B2": "7"}
    assert read(workbook(cells)).table.equals(rows("2024-06-15T10", load=[7]))
    monkeypatch.setattr(file, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read(workbook(cells, padding=bytes(2**20)))
    monkeypatch.setattr(file, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="larger than 1 MB"):
        read(WIDE + "\n" * 2**20)


def test_parquet_times_need_a_zone_but_any_zone_and_unit_will_do(read):
    def parquet(times):
        rows("2024-06-15T10", load=[1]).with_columns(times).write_parquet(buffer := io.BytesIO())
        return buffer.getvalue()

    tokyo = pl.col("time").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns")
    assert values(read(parquet(tokyo)).table, "load") == {"06-15 10:00": 1}
    with pytest.raises(InputError, match="no time zone"):
        read(parquet(pl.col("time").dt.replace_time_zone(None)))


def test_columns_that_are_left_out_are_named(read):
    assert read(WIDE.replace("price", "prize")).notes == ("Left out these columns: prize.",)


def test_the_resolution_may_change_within_a_table_and_a_lone_gap_is_not_filled(read):
    times = [utc("2025-09-30") + n * QUARTER for n in (*range(0, 96, 4), 96, 97, 98, 102, 103)]
    table = read("time,price\n" + "".join(f"{time.isoformat()},1\n" for time in times)).table
    assert table["time"].to_list() == [utc("2025-09-30") + n * QUARTER for n in (*range(99), 102, 103)]


@given(
    st.sampled_from(["2024-03-30", "2024-10-26", "2024-06-15"]), st.sampled_from([15, 30, 60]), st.sampled_from([1, -1])
)
@example("2024-10-26", 15, -1)
def test_local_times_and_energy_come_back_as_utc_and_power_on_any_day(read, day, minutes, order):
    step = timedelta(minutes=minutes)
    times = [utc(day) + step * n for n in range(2 * 1440 // minutes)]
    lines = [
        "".join(f"{end.astimezone(DE_LU.tz):%d.%m.%Y %H:%M};" for end in (time, time + step)) + f"1.{n:03},00;-\n"
        for n, time in enumerate(times)
    ]
    expected = [(1000 + n) * 60 / minutes for n in range(len(times)) for _ in range(minutes // 15)]
    assert read(SMARD + "".join(lines[::order])).table.select("time", "load").equals(rows(day, load=expected))


def test_a_doubled_hour_that_comes_only_once_is_left_out_and_named(read):
    parsed = read("time (CET/CEST),load\n" + "".join(f"2024-10-27 0{hour}:00,{hour}\n" for hour in (0, 1, 2, 3, 4)))
    assert sorted(set(parsed.table["load"])) == [0, 1, 3, 4]
    assert "line 4" in parsed.notes[0]


def test_a_file_in_cet_is_read_in_cet_for_portugal(read):
    text = OLD_WEB + '"BZN|PT","15.06.2024 12:00 - 15.06.2024 13:00 (CET/CEST)","5"\n'
    assert read(text, zone="PT").table.equals(rows("2024-06-15T10", gas=[5] * 4))


def test_the_new_web_download_labels_the_doubled_hour(read):
    ends = ["01:45:00", "02:00:00 (CEST)", "02:45:00 (CEST)", "02:00:00 (CET)", "02:00:00 (CET)", "02:15:00 (CET)"]
    lines = [f"26/10/2025 {a} - 26/10/2025 {b},BZN|DE-LU,7\n" for a, b in zip(ends[::2], ends[1::2], strict=True)]
    table = read("MTU (CET/CEST),Area,Actual Total Load (MW)\n" + "".join(lines)).table
    assert list(values(table, "load")) == ["10-25 23:45", "10-26 00:45", "10-26 01:00"]


def test_a_long_table_tells_the_doubled_hour_apart_for_each_type(read):
    lines = [
        f"26/10/2025 0{hour}:00 - 26/10/2025 0{hour + 1}:00,BZN|DE-LU,{name},{n}\n"
        for name in ("Solar", "Fusion")
        for n, hour in enumerate((1, 2, 2, 3))
    ]
    table = read("MTU (CET/CEST),Area,Production Type,Generation (MW)\n" + "".join(lines)).table
    assert table[::4].drop("time").to_dict(as_series=False) == {"solar": [0, 1, 2, 3], "type_fusion": [0, 1, 2, 3]}


HOUR = "15.06.2024 12:00 - 15.06.2024 13:00"
LIBRARY = "DateTime(UTC)\tResolutionCode\tAreaCode\tTotalLoad[MW]\n" + "".join(
    f"2024-06-15 10:00:00\tPT60M\t{find_zone(zone).eic}\t{mw}\n" for zone, mw in (("FR", 9), ("DE-LU", 5))
)
SMARD_LOAD = "Datum von;Datum bis;Netzlast [MWh]\n15.06.2024 12:00;15.06.2024 13:00;5,00\n"
WEB_FORECAST = f"MTU (CET/CEST),Area,Day-ahead (MW),Actual (MW)\n{HOUR},BZN|DE-LU,5,9\n"
PY_FORECAST = ",Solar\n2024-06-15 12:00:00+02:00,5\n"


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("Realisierter_Stromverbrauch.csv", SMARD_LOAD, "load"),
        ("Prognostizierter_Stromverbrauch.csv", SMARD_LOAD, "tso_load"),
        (
            "a.csv",
            "Datum;Anfang;Ende;Deutschland/Luxemburg [€/MWh]\n15.06.2024;12:00;13:00;5,00\n".encode("cp1252"),
            "price",
        ),
        ("a.csv", SMARD_LOAD.replace("Netzlast", "Niederlande (Import)").replace("5,00", "-5,00"), "flow_from_NL"),
        ("GUI_WIND_SOLAR_GENERATION_FORECAST_SOLAR.csv", WEB_FORECAST, "tso_solar"),
        ("GUI_WIND_SOLAR_GENERATION_FORECAST_ONSHORE.csv", WEB_FORECAST, "tso_wind_onshore"),
        ("a.csv", f"MTU (CET/CEST),Generation - Solar  [MW] Day Ahead/ BZN|DE-LU\n{HOUR},5\n", "tso_solar"),
        ("a.csv", f"MTU (CET/CEST),Day-ahead Price [EUR/MWh],Currency,BZN|DE-LU\n{HOUR},5,EUR\n", "price"),
        ("a.csv", LIBRARY, "load"),
        ("DayAheadTotalLoadForecast.csv", LIBRARY, "tso_load"),
        ("forecast.csv", PY_FORECAST, "tso_solar"),
        ("prices.csv", PY_FORECAST.replace("Solar", "0"), "price"),
        ("410_DE-LU_hour_1.json", '{"series": [[1718445600000, 5], [1718449200000, null]]}', "load"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_each_format_gives_its_series(read, name, text, column):
    table = read(text, name).table
    assert table.row(0, named=True) == {"time": datetime.fromisoformat("2024-06-15T10:00Z"), column: 5}


@pytest.mark.parametrize(
    ("name", "text", "zone", "cause"),
    [
        ("a.csv", SMARD_LOAD, "DE-LU", "Actual or Forecasted"),
        ("Actual.csv", SMARD_LOAD, "FR", "does not cover FR"),
        ("Actual.csv", "Region: Amprion\n" + SMARD_LOAD, "DE-LU", "for DE-AMPRION"),
        ("Actual.csv", SMARD_LOAD.replace(";15.06.2024 13", ";16.06.2024 12"), "DE-LU", "lasts 1,440 minutes"),
        ("a.csv", WEB_FORECAST, "DE-LU", "SOLAR, ONSHORE and OFFSHORE"),
        ("solar.csv", WEB_FORECAST, "DE", "for DE-LU, not DE"),
        ("a.csv", f"Time (CET/CEST),Actual Total Load [MW] - Germany (DE)\n{HOUR},5\n", "DE-LU", "for DE, not DE-LU"),
        ("a.csv", LIBRARY, "NL", "for DE-LU, FR, not NL"),
        ("a.csv", PY_FORECAST, "DE-LU", "`actual` or"),
        ("a.json", '{"series": []}', "DE-LU", "only the name"),
        ("410_AT_hour_1.json", '{"series": []}', "DE-LU", "for AT"),
        ("410_DE_quarterhour_1.json", '{"series": [[1718445600000, 5], [1718449200000, 5]]}', "DE", "every 15"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_a_file_whose_series_or_zone_is_in_doubt_is_refused(read, name, text, zone, cause):
    with pytest.raises(InputError, match=cause):
        read(text, name, zone)

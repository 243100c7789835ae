import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, time

import polars as pl
import pytest

import egf_batch as egf
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import GENERATION
from egf_batch.models.catalogue import FAMILIES
from egf_batch.report import page as pages
from egf_batch.report.run import run_page
from egf_batch.report.styles import STACK, line_styles
from tests.support.browser import PHONE, chart, figure_in, opened, read_at
from tests.support.cli import egf as command
from tests.support.pages import SUMMER, charts, filled, grid, issue, layer, prose, saved, sections


def stating(run, **entries):
    return run_page(replace(run, manifest=run.manifest | entries))


def test_a_week_has_every_section_and_stays_under_2_mb_with_every_model(week):
    pslp = week.forecast.filter(model="pslp")
    more = [pslp.with_columns(model=pl.lit(name)) for name in FAMILIES if name not in week.manifest["models"]]
    page = run_page(replace(week, forecast=pl.concat([week.forecast, *more])))
    assert sections(page) == ["mix", "co₂", "why", "days-ahead", "series", "track-record", "data-and-models"]
    assert len(page.encode()) < 2_000_000


def test_the_track_record_and_the_explanation_are_the_manifests(week):
    page, record, parts = run_page(week), week.manifest["track_record"], week.manifest["explanation"]["load"]
    errors = layer(charts(page, "track-record")["Mix error by day"], "ensemble")["values"]
    assert errors == pytest.approx([day["mix_error_%"] for day in record["days"]], abs=0.051)
    assert len(errors) == 2
    assert f"Mix error {record['total']['mix_error_%']:.1f} %" in prose(page)
    assert f"Load, MW {parts['usual day']:,.0f} {parts['calendar and recent days']:+,.0f}" in prose(page)


def test_the_explanation_names_the_largest_step_in_the_direction_of_the_change(week):
    parts = {"usual day": 300, "calendar and recent days": 90, "wind and solar forecast": -80, "price": -70}
    said = prose(stating(week, explanation={"co2_intensity": parts}))
    assert "60 g/kWh below the usual 300 g/kWh. The largest step that way, 80 g/kWh, comes with the wind and" in said


def test_the_cleanest_window_is_marked_where_the_manifest_has_it(week):
    (mark,) = charts(run_page(week), "co₂")[""]["marks"]
    start = datetime.fromisoformat(week.manifest["outlook"][0]["cleanest_3h"]["start"]).astimezone(UTC)
    assert (mark["start"], mark["end"] - mark["start"]) == (4 * (start.hour + 2) + start.minute // 15, 12)


@pytest.mark.parametrize(
    ("chances", "said"),
    [
        ((0.999, 0.6), "Dark lull likely. The chance that wind and solar cover under 15 % of the day's load is >99 %."),
        ((0.3, 0.1), "Dark lull possible."),
        ((0.1, 0.7), "Dark lull ahead. It is likely that wind and solar cover under 15 % of the day's load on Sun 16"),
        ((0.1, 0.1), None),
    ],
)
def test_a_dark_lull_is_announced_by_its_chance(week, chances, said):
    days = zip(week.manifest["outlook"], chances, strict=False)
    page = stating(week, outlook=[day | {"probabilities": {"dark_lull": chance}} for day, chance in days])
    top = prose(page.partition("<nav")[0])
    assert said in top if said else "Dark lull" not in top


def test_in_sample_stands_above_the_title(week):
    assert "In-sample." in prose(stating(week, in_sample=True).partition("<h1>")[0])
    assert "In-sample" not in prose(run_page(week))


def test_a_degraded_run_says_what_it_lacked(tmp_path):
    time_ = pl.col("time")
    holed = grid().with_columns(
        pl.when(time_ < datetime(2024, 6, 14, 22, tzinfo=UTC)).then("tso_solar"),
        pl.when(time_ < datetime(2024, 6, 14, 4, tzinfo=UTC)).then("gas"),
    )
    said = prose(run_page(issue(filled(tmp_path, holed), SUMMER)))
    assert "the operators' solar forecast for 2024-06-15 is missing measurements are 11 h late: gas" in said
    assert "Measured until 14 Jun 2024, 17:00 CEST; 14 Jun 2024, 06:00 CEST (gas)" in said
    assert "There is no track record yet" in said


def test_no_address_reaches_the_page(week, grid_store):
    problem = "https://me:hunter2@mirror.invalid/api?securityToken=abc123 cannot be reached."
    page = stating(week, fetch_problems=[problem])
    assert "(address left out) cannot be reached" in prose(page)
    assert not [secret for secret in ("hunter2", "abc123", grid_store.address()) if secret in page]


def test_a_manifest_without_its_optional_parts_still_gives_a_page(week):
    manifest = {k: v for k, v in week.manifest.items() if k not in ("outlook", "explanation", "track_record")}
    page = run_page(replace(week, manifest=manifest))
    assert "why" not in sections(page)
    assert "The cleanest 3 hours are" in prose(page)


@pytest.mark.parametrize(
    ("models", "said"),
    [(("tso", "pslp"), "The figures are those of pslp"), (("tso",), "so this is not the whole mix")],
)
def test_a_run_without_the_ensemble_says_whose_figures_it_shows(grid_store, models, said):
    page = run_page(issue(grid_store, date(2024, 7, 1), models=models, days=2))
    assert said in prose(page)
    assert "Load" in charts(page, "series")


@pytest.mark.parametrize("kept", [("load",), ("solar", "gas", "tso_load")])
def test_a_history_of_few_series_gives_a_page_of_those(tmp_path, kept):
    page = run_page(issue(filled(tmp_path, grid().select("time", *kept)), SUMMER, days=2))
    drawn = [each["label"] for each in charts(page, "mix")[""]["layers"]]
    assert drawn == (["Load"] if kept == ("load",) else ["Gas", "Solar", "Operators' load forecast"])
    assert " nan" not in prose(page).lower()


def test_consumption_and_imports_are_drawn_when_traced(week):
    own = week.forecast.filter(series="co2_intensity")
    traced = [own.with_columns(series=pl.lit(name)) for name in ("co2_intensity_consumed", "net_import")]
    page = stating(replace(week, forecast=pl.concat([week.forecast, *traced])), flow_tracing=True, publisher="smard")
    assert layer(charts(page, "co₂")[""], "Of consumption, with imports")
    assert "Net import" in charts(page, "series")
    assert "Bundesnetzagentur | SMARD.de (CC BY 4.0). Flows: ENTSO-E Transparency Platform." in prose(page)


def test_weather_gets_its_credit(week):
    inputs = week.inputs.with_columns(weather_d1_temperature=10.0)
    page = stating(replace(week, inputs=inputs), zone="DE-LU", publisher="entsoe")
    assert "Data: ENTSO-E Transparency Platform. Weather: Open-Meteo.com (CC BY 4.0)." in prose(page)


def test_no_two_lines_differ_by_colour_alone_and_every_source_has_a_place():
    styles = line_styles(["persistence", "pslp", "sarima", "lstm", "trees", "tso", "ensemble"], "ensemble")
    assert len({style.dash for style in styles.values()}) == 7
    assert set(STACK) == set(GENERATION)


def test_a_page_loads_neither_bokeh_nor_pandas():
    code = "import sys, egf_batch.report.run as r, egf_batch.report.page as p; p._script(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"bokeh", "jinja2", "pandas", "torch"} & set(loaded)


def test_without_bokeh_the_error_says_what_to_install(week, monkeypatch):
    monkeypatch.setattr(pages, "find_spec", lambda name: None)
    pages._script.cache_clear()
    with pytest.raises(InputError, match="pip install 'bokeh<4'"):
        run_page(week)


def test_the_command_picks_the_run_by_day_and_edition(tmp_path):
    store, output = filled(tmp_path / "store"), tmp_path / "r.html"
    where = ("--store", tmp_path / "store", "--zone", "simulated", "--output", output)
    assert "has no published run of SIMULATED" in command("report", *where, exit_code=2).output
    for day, clock in ((SUMMER, time(11)), (SUMMER, time(18, 30)), (date(2024, 6, 16), time(11))):
        issue(store, day, clock)
    for options, issued in (
        ((), "15 Jun 2024, 11:00"),
        (("--date", SUMMER), "14 Jun 2024, 18:30"),
        (("--issue-time", "18:30"), "14 Jun 2024, 18:30"),
        (("--date", SUMMER, "--issue-time", "11:00"), "14 Jun 2024, 11:00"),
    ):
        command("report", *where, *options)
        assert f"Issued {issued} CEST" in prose(output.read_text("utf-8"))
    assert "forecast --date 2024-01-01" in command("report", *where, "--date", "2024-01-01", exit_code=2).output
    assert "has no model version" in command("report", *where, "--model-version", "x", exit_code=2).output
    assert "not a run" in command("report", *where, "--model-version", "x", "--date", SUMMER, exit_code=2).output
    assert "must end in .html" in command("report", *where[:-1], tmp_path / "r.pdf", exit_code=2).output
    (tmp_path / "taken.html").mkdir()
    assert "Cannot write" in command("report", *where[:-1], tmp_path / "taken.html", exit_code=2).output


def test_real_france_has_nuclear_and_the_operators_load(browser, shared, tmp_path):
    table = pl.read_parquet(shared / "data/fr.parquet")
    table.filter(pl.col("time").dt.date().is_between(date(2024, 4, 1), SUMMER)).write_parquet(tmp_path / "fr.parquet")
    where = {"store": tmp_path / "store", "zone": "FR"}
    egf.import_files(tmp_path / "fr.parquet", **where)
    run = egf.forecast_run(SUMMER, models="ensemble", offline=True, **where)
    page = run_page(run)
    assert "FR has none of its own" in prose(page)
    with opened(browser, saved(page, tmp_path), PHONE) as shown:
        _, values = read_at(chart(shown, "mix"), 0)
    assert figure_in(values["Nuclear"]) == round(run.forecast.filter(series="nuclear")["value"][0])
    assert "Operators' load forecast" in values

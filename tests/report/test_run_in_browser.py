import os
from dataclasses import replace
from datetime import UTC, datetime

import boto3
import polars as pl
import pytest
from botocore.config import Config

from egf_batch.grid.quantities import GENERATION
from egf_batch.publishing.runs import REPORT, publish
from egf_batch.report.run import run_page
from egf_batch.report.words import name_of
from egf_batch.store import open_store
from tests.support.browser import PHONE, chart, figure_in, opened, read_at, readout, settle, share_painted, text
from tests.support.pages import AUTUMN, MARKUP, SPRING, ZONE, issue, saved

EVENING_BEFORE = datetime(2024, 6, 14, 17, tzinfo=UTC)
ONE_PM = datetime(2024, 6, 15, 11, tzinfo=UTC)


@pytest.fixture(scope="module")
def page(browser, week, tmp_path_factory):
    with opened(browser, saved(run_page(week), tmp_path_factory.mktemp("page")), now=EVENING_BEFORE) as page:
        yield page


def only(run, *names):
    """Fewer charts to wait for."""
    return replace(run, forecast=run.forecast.filter(pl.col("series").is_in(names)))


def test_the_top_gives_the_forecasts_own_means_and_says_simulated(page, week):
    day = week.forecast.filter(model="ensemble", lead_days=1)
    share, intensity = (day.filter(series=name)["value"].mean() for name in ("renewable_share", "co2_intensity"))
    window = week.manifest["outlook"][0]["cleanest_3h"]
    start, end = (datetime.fromisoformat(window[end]).astimezone(ZONE.tz) for end in ("start", "end"))
    assert text(page.locator(".lead")) == (
        f"Renewables supply {share:.0f} % of generation on average, at {intensity:.0f} g CO₂/kWh. "
        f"The cleanest 3 hours are {start:%H:%M}-{end:%H:%M} CEST, at {window['g_per_kwh']:.0f} g/kWh."
    )
    assert text(page.locator(".notice:visible").first).startswith("Simulated.")
    assert "This day is over" not in text(page.locator("header"))


def test_pointing_at_the_mix_gives_each_sources_value_at_that_local_time(page, week):
    plot = chart(page, "mix")
    left, right = 54, plot.bounding_box()["width"] - 8
    plot.hover(position={"x": left + (right - left) * 52.5 / 96, "y": 100})
    title, values = readout(plot)
    rows = week.forecast.filter(pl.col("series").is_in(["load", *GENERATION]), model="ensemble", time=ONE_PM)
    assert title == "Sat 15 Jun, 13:00-13:15 CEST"
    assert values == {name_of(name): f"{mw:,.0f} MW" for name, mw in rows.select("series", "value").rows()}


def test_the_areas_are_painted_in_proportion_to_their_energy(page, week):
    day = week.forecast.filter(model="ensemble", lead_days=1)
    solar_mw, lignite_mw = (day.filter(series=name)["value"].mean() for name in ("solar", "lignite"))
    plot = chart(page, "mix")
    assert share_painted(plot, "solar") / share_painted(plot, "lignite") == pytest.approx(
        solar_mw / lignite_mw, rel=0.2
    )


def test_a_series_shows_its_intervals_the_operators_each_model_and_the_measurements(page, week):
    plot = chart(page, "series", "Load")
    plot.press("End")
    title, values = readout(plot)
    last = week.forecast.filter(series="load", time=datetime(2024, 6, 15, 21, 45, tzinfo=UTC))
    by_model = {row["model"]: row for row in last.to_dicts()}
    ours = by_model["ensemble"]
    assert title == "Sat 15 Jun, 23:45-00:00 CEST"
    assert values["80 % interval"] == f"{ours['q10']:,.0f} to {ours['q90']:,.0f} MW"
    for label, model in {"Forecast (ensemble)": "ensemble", "Operators' forecast": "tso", "pslp": "pslp"}.items():
        assert values[label] == f"{by_model[model]['value']:,.0f} MW"
    measured_mw = week.inputs.filter(time=datetime(2024, 6, 12, 22, tzinfo=UTC))["load"].item()
    assert read_at(plot, 0) == ("Thu 13 Jun, 00:00-00:15 CEST", {"Measured": f"{measured_mw:,.0f} MW"})


def test_the_week_is_in_hourly_means(page, week):
    plot = chart(page, "days-ahead", "CO₂ intensity")
    plot.press("End")
    title, values = readout(plot)
    expected = week.forecast.filter(model="ensemble", series="co2_intensity")["value"].tail(4).mean()
    assert title == "Fri 21 Jun, 23:00-00:00 CEST"
    assert figure_in(values["Forecast"]) == pytest.approx(expected, abs=0.5)


def test_the_legend_takes_a_source_out_and_puts_it_back(page):
    plot, button = chart(page, "mix"), page.locator("#mix").get_by_role("button", name="Solar")
    painted = []
    for _ in range(2):
        button.click()
        settle(page)
        painted.append(share_painted(plot, "solar"))
    assert painted[0] == 0 < painted[1]
    assert plot.locator("canvas").count() == chart(page, "co₂").locator("canvas").count()  # the old plots are gone


def test_a_phone_in_dark_mode_reads_by_touch_and_follows_a_change_of_scheme(browser, week, tmp_path):
    path = saved(run_page(only(week, "load", "solar", "co2_intensity")), tmp_path)
    with opened(browser, path, PHONE, color_scheme="dark", has_touch=True, is_mobile=True) as page:
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
        assert "This day is over" in text(page.locator("header"))
        plot = chart(page, "mix")
        plot.tap()
        box = plot.locator(".readout").bounding_box()
        assert set(readout(plot)[1]) == {"Load", "Solar"}
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]

        page.get_by_text("Each series over these days").click()
        page.wait_for_selector("#days-ahead details .plot[data-drawn]")
        settle(page)
        plot.evaluate("plot => delete plot.dataset.drawn")
        page.emulate_media(color_scheme="light")
        page.wait_for_selector("#mix .plot[data-drawn]")
        settle(page)
        assert share_painted(plot, "solar") > 0.05


@pytest.mark.parametrize(
    ("day", "hours", "titles"),
    [
        (AUTUMN, 25, {8: "Sun 27 Oct, 02:00-02:15 CEST", 12: "Sun 27 Oct, 02:00-02:15 CET"}),
        (SPRING, 23, {7: "Sun 31 Mar, 01:45 CET-03:00 CEST", 8: "Sun 31 Mar, 03:00-03:15 CEST"}),
    ],
)
def test_a_change_of_the_clocks_keeps_every_quarter_hour_apart(browser, grid_store, tmp_path, day, hours, titles):
    run = only(issue(grid_store, day), "load")
    load_mw = run.forecast.filter(model="ensemble")["value"]
    with opened(browser, saved(run_page(run), tmp_path)) as page:
        assert f"This day has {hours} hours" in text(page.locator("header"))
        assert page.locator("#mix tbody tr").count() == hours
        for step, title in titles.items():
            assert read_at(chart(page, "mix"), step) == (title, {"Load": f"{load_mw[step]:,.0f} MW"})


def test_markup_in_any_name_or_message_stays_text(browser, week, tmp_path):
    run = only(week, "load", "co2_intensity")
    manifest = run.manifest | {
        "degraded": [f"`{MARKUP}`"],
        "fetch_problems": [MARKUP],
        "failed_models": {MARKUP: MARKUP},
        "model_versions": {MARKUP: MARKUP},
        "emission_factors": run.manifest["emission_factors"] | {"origin": f"{MARKUP}.csv"},
        "ensemble_weights": {"load": {MARKUP: 1.0}},
        "run_id": MARKUP,
    }
    forecast = run.forecast.with_columns(pl.col("model").replace("pslp", MARKUP))
    with opened(browser, saved(run_page(replace(run, forecast=forecast, manifest=manifest)), tmp_path)) as page:
        plot = chart(page, "series", "Load")
        plot.press("End")
        assert MARKUP in readout(plot)[1]
        assert f"Emission factors: {MARKUP}.csv" in text(page.locator("#co₂"))
        assert text(page.locator("header")).count(MARKUP) == 2
        assert page.locator("img").count() == 0


def test_the_stable_address_of_a_bucket_opens_as_a_page(browser, week, s3_address):
    run = only(week, "solar")
    publish(open_store(s3_address), ZONE, run, {REPORT: run_page(run).encode()})
    key = f"{s3_address.removeprefix('s3://egf/')}/latest/zone=SIMULATED/{REPORT}"
    client = boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"], config=Config(signature_version="s3v4"))
    with opened(browser, client.generate_presigned_url("get_object", {"Bucket": "egf", "Key": key})) as page:
        assert text(page.locator("h1")) == "Saturday 15 June 2024"
        assert share_painted(chart(page, "mix"), "solar") > 0.1


def test_the_words_and_tables_need_no_script(browser, week, tmp_path):
    context = browser.new_context(java_script_enabled=False)
    page = context.new_page()
    page.goto(saved(run_page(week), tmp_path).as_uri())
    assert "The charts need JavaScript" in page.content()
    assert page.locator("#days-ahead tbody tr:visible").count() == 7
    assert page.locator("figure:visible").count() == 0
    context.close()

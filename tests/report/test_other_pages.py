from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

import egf_batch as egf
from egf_batch.grid.quantities import GENERATION, SERIES
from egf_batch.registry.versions import Registry, Version, change_registry, write_files
from egf_batch.report.outcomes import autocorrelation
from egf_batch.store import open_store
from egf_batch.store.documents import to_json
from tests.support.browser import PHONE, chart, figure_in, opened, read_at, share_painted, text
from tests.support.cli import egf as command
from tests.support.pages import MARKUP, ZONE, charts, filled, grid, layer, prose, sections

MISS = (pl.col("value") - pl.col("actual")).abs()


def backtest(store, folder, first, last, models="persistence,pslp,tso", **options):
    path = folder / "backtest.html"
    result = egf.backtest(first, last, models=models, report=path, store=store.address(), zone=ZONE.name, **options)
    return result, path


@pytest.fixture(scope="module")
def fortnight(grid_store, tmp_path_factory):
    """Across a month's end and a change of the clocks, and as long as a period that is drawn in hours can be."""
    return backtest(grid_store, tmp_path_factory.mktemp("backtest"), "2024-10-21", "2024-11-03", days=2)


def day_ahead(result, model):
    """Joined to the grid here, so that the page is checked against other code than its own."""
    rows = result.forecasts.filter(model=model, lead_days=1).collect()
    truth = grid().unpivot(index="time", variable_name="series", value_name="actual")
    return rows.join(truth, on=["time", "series"]).with_columns(
        local=pl.col("time").dt.convert_time_zone(ZONE.timezone)
    )


def test_a_backtest_opens_with_its_own_scores(browser, fortnight):
    result, path = fortnight
    best = result.leaderboard.row(0, named=True)
    rows = day_ahead(result, best["model"]).filter(pl.col("series").is_in(GENERATION))
    error = 100 * MISS.sum() / pl.sum("actual")
    worst, _ = rows.group_by(pl.col("local").dt.date()).agg(error=error).sort("error").row(-1)
    with opened(browser, path, PHONE) as page:
        assert f"{best['model']} leads with a day-ahead mix error of {best['mix_error_%']:.1f} %" in text(
            page.locator(".lead")
        )
        assert text(page.locator("#leaderboard tbody tr").first).startswith(
            f"{best['model']} {best['mix_error_%']:.2f}"
        )
        assert text(page.locator("#worst-days tbody th").first) == f"{worst:%a} {worst.day} {worst:%b %Y}"
        for title, step, label, part in (
            ("Mix error by hour", 2, "Hour of the local day: 02", pl.col("local").dt.hour() == 2),
            ("Mix error by month", 1, "Month: Nov 2024", pl.col("local").dt.month() == 11),
            ("Mix error by lead", 0, "Days ahead: 1", True),
        ):
            shown, values = read_at(chart(page, "errors", title), step)
            assert shown == label
            assert figure_in(values[best["model"]]) == pytest.approx(rows.filter(part).select(error).item(), abs=0.06)
    assert path.stat().st_size < 2_000_000


def test_calibration_residuals_and_actuals_are_the_backtests(fortnight):
    result, path = fortnight
    page, rows = path.read_text("utf-8"), day_ahead(result, "pslp")
    running = rows.filter(pl.col("series").is_in(SERIES), pl.col("actual") > 0.02 * pl.mean("actual").over("series"))
    below = 100 * (running["actual"] < running["q90"]).mean()
    assert layer(charts(page, "calibration")[""], "pslp")["values"][5] == pytest.approx(below - 90, abs=0.1)

    hour = rows.filter(series="load").sort("time").head(4)
    residuals = charts(page, "residuals")
    first_mw = layer(residuals["Over time"], "pslp")["values"][0]
    assert first_mw == pytest.approx((hour["actual"] - hour["value"]).mean(), abs=0.6)
    assert sum(layer(residuals["Distribution"], "pslp")["values"]) == pytest.approx(100, abs=1)
    measured = layer(charts(page, "against-actual")["Load"], "Measured")["values"]
    assert (len(measured), measured[0]) == (14 * 24 + 1, round(hour["actual"].mean()))


def test_autocorrelation_finds_a_daily_wave_across_holes():
    wave = np.sin(2 * np.pi * np.arange(480) / 24)
    wave[100:148] = np.nan
    assert autocorrelation(wave, 25)[[0, 6, 12, 24]] == pytest.approx([1, 0, -1, 1], abs=0.02)


def test_a_sparse_backtest_is_drawn_in_days_and_names_its_conditions(grid_store, tmp_path):
    conditions = egf.Conditions(every=30, without=("price",), late_hours=3)
    result, path = backtest(grid_store, tmp_path, "2024-05-01", "2024-08-31", "persistence", conditions=conditions)
    page = path.read_text("utf-8")
    measured = layer(charts(page, "against-actual")["Load"], "Measured")["values"]
    assert len(measured) - measured.count(None) == len(result.days) == 4
    assert "Days kept one in 30 Hidden drivers price Measurements 3 h later than usual" in prose(page)
    assert "pslp among --models" in prose(page)


@pytest.mark.parametrize(
    ("day", "models", "said"),
    [("2024-06-15", "tso", "so there is no ranking"), ("2024-11-06", "pslp", "There is nothing to score")],
)
def test_a_backtest_without_a_ranking_says_so(grid_store, tmp_path, day, models, said):
    page = backtest(grid_store, tmp_path, day, day, models)[1].read_text("utf-8")
    assert said in prose(page)
    assert "leaderboard" not in sections(page)


def test_a_profile_shows_the_series_and_their_gaps(browser, tmp_path):
    hole = pl.col("time").is_between(
        datetime(2024, 3, 4, 23, tzinfo=UTC), datetime(2024, 3, 14, 23, tzinfo=UTC), "left"
    )
    filled(tmp_path / "store", grid().select("time", "load", "solar", pl.when(~hole).then("gas")))
    egf.profile("2024-03-01", "2024-03-20", report=tmp_path / "p.html", store=tmp_path / "store", zone=ZONE.name)
    first_day = grid().filter(pl.col("time").dt.convert_time_zone(ZONE.timezone).dt.date() == date(2024, 3, 1))["gas"]
    with opened(browser, tmp_path / "p.html", PHONE) as page:
        assert "Gas lacks the most: it has 50.00 % of its values" in text(page.locator(".lead"))
        assert text(page.locator("#gaps tbody")) == "Gas 10 days 5 Mar 2024, 00:00 CET 15 Mar 2024, 00:00 CET"
        gas = chart(page, "series", "Gas")
        assert read_at(gas, 0) == (
            "Fri 1 Mar 2024",
            {
                "Mean": f"{first_day.mean():,.0f} MW",
                "Daily low to high": f"{first_day.min():,.0f} to {first_day.max():,.0f} MW",
            },
        )
        assert read_at(gas, 4) == ("Tue 5 Mar 2024", {})
        assert share_painted(chart(page, "mix"), "solar") > 0.03
    (mark,) = charts((tmp_path / "p.html").read_text("utf-8"), "series")["Gas"]["marks"]
    assert (mark["start"], mark["end"]) == (4, 14)


def test_ten_years_with_thousands_of_gaps_stay_under_2_mb(tmp_path):
    times = pl.datetime_range(datetime(2014, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC), "15m", eager=True)
    holed = pl.when(pl.int_range(pl.len()) % 50 != 25).then(1000.0)
    filled(tmp_path / "store", times.to_frame("time").with_columns(load=holed, gas=holed))
    egf.profile(report=tmp_path / "p.html", store=tmp_path / "store", zone=ZONE.name)
    assert "Gas 7,012 gaps" in prose((tmp_path / "p.html").read_text("utf-8"))
    assert (tmp_path / "p.html").stat().st_size < 2_000_000


def test_a_versions_losses_are_drawn_and_its_names_stay_text(browser, tmp_path):
    store = open_store(str(tmp_path / "store"))
    curve = {"fitting_loss": [0.5, 0.4, 0.3], "stopping_loss": [0.55, 0.45, 0.475], "kept_epoch": 2}
    notes = {"lstm": {"curves": [curve]}, "trees": {"forests": {"solar": [0.3, 0.2], MARKUP: [0.4]}}, "sarima": {}}
    version = Version("v1", date(2024, 6, 1), date(2024, 5, 1), "2024-06-01T02:00:00Z", tuple(notes))
    write_files(store, ZONE, version, {model: {f"{model}.json": to_json(own)} for model, own in notes.items()}, {})
    decision = {"accepted": True, "reason": MARKUP, "scores": {MARKUP: {"error_%": 9.5, "in_service_error_%": None}}}
    change_registry(store, ZONE, lambda _: Registry((version,), ("v1",), {"v1": decision}))
    where = ("--store", tmp_path / "store", "--zone", ZONE.name, "--output", tmp_path / "v.html")
    assert "Did you mean v1?" in command("report", *where, "--model-version", "v11", exit_code=2).output
    command("report", *where, "--model-version", "latest")
    with opened(browser, tmp_path / "v.html", PHONE) as page:
        title, values = read_at(chart(page, "lstm"), 2)
        assert (title, sorted(map(figure_in, values.values()))) == ("Epoch: 3", [0.3, 0.475])
        assert read_at(chart(page, "trees"), 1) == ("Trees: 11", {"Solar": "0.200 Huber loss"})
        assert text(page.locator(".lead")).endswith(f"accepted: {MARKUP}.")
        assert text(page.locator("#trial tbody")) == f"{MARKUP} 9.50 -"
        assert page.locator("img").count() == 0

"""The examples and the notebook, run as a user runs them."""

import io
import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import polars as pl
import pytest

import egf_batch as egf
from tests.support.browser import chart, figure_in, opened, read_at
from tests.support.pages import AUTUMN, BASELINES, SUMMER, filled, prose

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "docs/walkthrough.ipynb"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A store in which one day has two editions, and the newest was run twice. With that run's ensemble."""
    folder = tmp_path_factory.mktemp("published")
    filled(folder)
    for day, clock in ((SUMMER, "09:00"), (SUMMER, "18:30"), (AUTUMN, "18:30"), (AUTUMN, "18:30")):
        table = egf.forecast(day, issue_time=clock, models=BASELINES, offline=True, store=folder, zone="SIMULATED")
    return folder, table.filter(model="ensemble")


def output_of(library, store):
    script = ROOT / f"examples/read_with_{library}.py"
    assert "egf_batch" not in script.read_text()
    done = subprocess.run([sys.executable, script, store, "SIMULATED"], capture_output=True, check=True)
    return pl.read_csv(io.BytesIO(done.stdout), infer_schema=False)


def test_polars_reads_the_newest_run(published):
    store, table = published
    shown = output_of("polars", store)
    assert shown["value"].cast(float).to_list() == table.filter(series="co2_intensity")["value"].to_list()
    assert shown["time"][0] == "2024-10-26T22:00:00Z"


def test_pandas_gives_the_25_hours_of_autumn(published):
    store, table = published
    shown = output_of("pandas", store)
    expected = egf.hourly(table).filter(series="load")["value"].to_list()
    assert shown["load"].cast(float).to_list() == pytest.approx(expected, abs=0.011)
    assert shown["time"][2:4].to_list() == ["2024-10-27 02:00:00+02:00", "2024-10-27 02:00:00+01:00"]


def test_duckdb_finds_each_day_and_edition_once(published):
    pytest.importorskip("duckdb")
    store, table = published
    shown = output_of("duckdb", store)
    assert shown.select("date", "issue").rows() == [
        ("2024-06-15", "0900"),
        ("2024-06-15", "1830"),
        ("2024-10-27", "1830"),
    ]
    assert float(shown["g_per_kwh"][-1]) == pytest.approx(
        table.filter(series="co2_intensity")["value"].mean(), abs=0.01
    )


def test_the_notebook_is_stored_without_outputs():
    cells = json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
    assert not [cell for cell in cells if cell.get("outputs") or cell.get("execution_count")]


def test_the_notebook_reads_the_table_that_a_variable_names(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    egf.simulate("2024-06-01", SUMMER).drop("simulated").write_parquet(tmp_path / "mine.parquet")
    monkeypatch.setenv("WALKTHROUGH_TABLE", str(tmp_path / "mine.parquet"))
    monkeypatch.setenv("WALKTHROUGH_ZONE", "NL")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    cells = json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    names = {}
    with pytest.raises(egf.InputError, match="NL is too short"):
        exec(code, names)
    assert (names["profile"].first, names["profile"].last) == (date(2024, 6, 1), SUMMER)


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """The folder that the notebook has worked in."""
    nbformat, nbclient, *_ = map(pytest.importorskip, ("nbformat", "nbclient", "ipykernel", "torch"))
    folder = tmp_path_factory.mktemp("notebook")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("WALKTHROUGH_TABLE", raising=False)
        for name in ("TMPDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
            patch.setenv(name, str(folder))
        for name, value in {"WALKTHROUGH_EFFORT": "0.1", "OPENBLAS_NUM_THREADS": "1"}.items():
            patch.setenv(name, value)
        nbclient.execute(nbformat.read(NOTEBOOK, 4), cwd=folder, timeout=900)
    return next(folder.glob("egf-walkthrough-*"))


def test_the_notebook_goes_from_simulated_data_to_a_scored_model(walked):
    pages = {path.stem: prose(path.read_text("utf-8")) for path in walked.glob("*.html")}
    assert set(pages) == {"profile", "losses", "backtest", "forecast"}
    assert all("None of these numbers describes a real grid" in page for page in pages.values())
    assert "lstm leads with a day-ahead mix error" in pages["backtest"]
    assert (walked / "lstm.onnx").stat().st_size > 10_000


def test_the_loss_curves_are_those_of_the_real_training(walked, browser):
    curve = json.loads((walked / "lstm.json").read_text())["curves"][0]
    with opened(browser, walked / "losses.html") as page:
        _, values = read_at(chart(page, "lstm"), 1)
    assert figure_in(values["On the days it is fitted to"]) == pytest.approx(curve["fitting_loss"][1], abs=1e-3)

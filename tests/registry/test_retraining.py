"""A new version enters service only if it runs and is not clearly worse, and a person can overrule that."""

import json

import numpy as np
import polars as pl
import pytest

from egf_batch.evaluation.trial import _compared
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.grid.errors import InputError
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.models import promote, rollback
from egf_batch.registry import versions
from egf_batch.registry.choice import in_service
from egf_batch.registry.versions import Registry, Version, change_registry, read_registry, write_files
from egf_batch.store import open_store
from testbed.services import Entsoe
from tests.support.cli import contents, egf
from tests.support.operation import TODAY, ZONE, add_version, at, grid, spoiled, trained, with_weights


def add(store, files=None, **options):
    return add_version(at(store), {"lstm": files or trained("lstm")}, **{"held_out_days": 10} | options)


def served(store):
    return in_service(read_registry(store, ZONE), ZONE, "lstm", experiments=False)


def damage(store, version):
    store.put(next(key for key in store.list(f"models/zone=SIMULATED/{version.id}/") if key.endswith(".onnx")), b"?")


@pytest.fixture
def starter(tmp_path, monkeypatch):
    """Makes the trained network the zone's starter."""

    def ship(until=TODAY, unseen_from=TODAY - DAY * 30):
        version, package = (
            Version("starter-test", until, unseen_from, "2024", ("lstm",)),
            open_store(str(tmp_path / "p")),
        )
        write_files(package, ZONE, version, {"lstm": trained("lstm")}, {})
        change_registry(package, ZONE, lambda _: Registry((version,), (version.id,)))
        monkeypatch.setattr(versions, "STARTER_FOLDER", tmp_path / "p")
        return version

    return ship


def test_a_worse_version_is_held_back_and_one_as_good_goes_in(filled):
    first, _ = add(filled)
    worse, decision = add(filled, spoiled())
    assert served(filled) == first
    assert decision["scores"]["lstm"]["error_%"] > 2 * decision["scores"]["lstm"]["in_service_error_%"]
    assert read_registry(filled, ZONE).decisions[worse.id] == decision
    assert "held back: its ensemble has an error of" in egf("models", "list").stdout

    alike, decision = add(filled)
    assert served(filled) == alike
    assert (decision["against"], decision["scores"]["lstm"]["day_count"]) == ({"lstm": first.id}, 10)


def test_only_days_that_neither_has_learned_from_are_compared(filled, starter):
    shipped = starter(unseen_from=TODAY - DAY * 6)
    _, decision = add(filled, spoiled())
    assert (decision["first_day"], decision["last_day"]) == ("2024-06-08", "2024-06-13")
    assert served(filled) == shipped


def test_a_starter_that_has_seen_all_the_held_out_days_gives_way(filled, starter):
    starter(TODAY + DAY * 100, TODAY + DAY * 65)
    version, decision = add(filled)
    assert (served(filled), "scores" in decision) == (version, False)


def test_older_data_does_not_replace_newer(filled):
    newer, _ = add(filled, until=TODAY + DAY * 7)
    assert "has newer data" in add(filled)[1]["reason"]
    assert served(filled) == newer


def test_training_mends_a_damaged_version_in_service(filled):
    damage(filled, add(filled)[0])
    assert add(filled)[0] == served(filled)


@pytest.mark.parametrize(
    ("model", "ratios", "worse"),
    [
        ("ensemble", [1.04] * 20, False),
        ("ensemble", [1.07, 1.09] * 10, True),
        ("lstm", [1.07, 1.09] * 10, False),
        ("ensemble", [1.0] * 19 + [3.0], False),  # one unlucky day
        ("ensemble", [1.0] * 19 + [30.0], True),
    ],
)
def test_what_clearly_worse_means(model, ratios, worse):
    assert _compared(model, 0.1 * np.array(ratios), np.full(20, 0.1))["clearly_worse"] is worse


def test_a_network_that_does_not_run_is_never_listed(filled):
    first, _ = add(filled)
    for files in (
        with_weights(lambda values: values * np.nan),
        dict.fromkeys(trained("lstm"), b'{"format_version": 1}'),
    ):
        with pytest.raises(InputError, match=r"does not run|do not open"):
            add(filled, files, experiment=True)
    assert read_registry(filled, ZONE).versions == (first,)


def test_an_experiment_serves_as_the_first_version_or_once_promoted(filled):
    first, _ = add(filled, experiment=True)
    second, _ = add_version(at(filled), experiment=True)

    def used(*models):
        request = Request(models=models)
        return forecast(at(filled), None, request, offline=True, publishing=False).run.manifest["model_versions"]

    assert used("ensemble") == {"lstm": first.id}
    assert used("sarima") == {"sarima": second.id}
    assert "now serves" in egf("models", "promote", second.id).stdout
    assert used("ensemble") == dict.fromkeys(("lstm", "sarima", "trees"), second.id)


def test_perfect_weather_never_serves(filled):
    version, _ = add(filled, perfect_weather=True)
    assert "as it turned out" in egf("models", "promote", version.id, exit_code=2).stderr
    assert in_service(read_registry(filled, ZONE), ZONE, "lstm") is None


def test_rollback_goes_back_step_by_step_to_the_starter(filled, starter):
    shipped = starter()
    first, second = (add(filled, held_out_days=2)[0] for _ in range(2))
    assert rollback(at(filled)) == (second, first)
    assert shipped.id in egf("models", "rollback").stdout
    assert "no earlier version" in egf("models", "rollback", exit_code=2).stderr
    listed = json.loads(egf("models", "list", "--json").stdout)
    assert [(entry["id"], entry["serves"]) for entry in listed] == [
        (shipped.id, ["lstm"]),
        (first.id, []),
        (second.id, []),
    ]
    assert listed[2]["decision"]["changes"][0]["action"] == "rolled back"

    promote(at(filled), second.id)
    promote(at(filled), "starter")
    assert served(filled) == shipped
    assert rollback(at(filled)) == (shipped, second)


def test_no_switch_is_made_to_damaged_or_unknown_files(filled):
    first, _ = add(filled)
    add(filled, held_out_days=2)
    damage(filled, first)
    before = contents(filled)
    assert "damaged" in egf("models", "rollback", exit_code=2).stderr
    assert "damaged" in egf("models", "promote", first.id, exit_code=2).stderr
    assert "Unknown model version" in egf("models", "promote", "../x", exit_code=2).stderr
    assert contents(filled) == before


def test_a_retry_after_midnight_uses_what_was_in_service_at_its_time_of_issue(filled):
    serving, _ = add(filled, until=TODAY - DAY * 7)
    add(filled, spoiled(), experiment=True)
    add(filled, until=TODAY + DAY, held_out_days=2)
    manifest = forecast(at(filled, TODAY + DAY, "05:00"), None, Request(), offline=True, scheduled=True).run.manifest
    assert (manifest["model_versions"], manifest["in_sample"]) == ({"lstm": serving.id}, False)


def test_with_a_rejected_token_train_and_forecast_do_their_work_and_exit_2(folder, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    # Simulated values under a real zone's name, since no service is asked about a simulated one.
    grid().filter(pl.col("time").dt.month() < 7).write_parquet(tmp_path / "simulated.parquet")
    monkeypatch.delenv("EGF_OFFLINE")
    monkeypatch.setenv("EGF_ZONE", "NL")
    egf("import", tmp_path / "simulated.parquet")
    with Entsoe(grid(), "NL") as server:
        monkeypatch.setenv("EGF_ENTSOE_URL", server.url)
        monkeypatch.setenv("ENTSOE_API_KEY", "expired-token")
        training = egf("train", "--until", "2024-06-01", "--models", "lstm", "--effort", "0.01", exit_code=2)
        forecasting = egf("forecast", "--date", "2024-07-02", exit_code=2)
    assert "It is in service" in training.stdout
    assert folder.get("latest/zone=NL/latest.json")
    for result in (training, forecasting):
        assert "did not accept the token" in result.stderr
        assert "expired-token" not in result.output

"""Which version makes a forecast: never one that was rejected, and never a stand-in in silence."""

from dataclasses import replace

import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import find_zone
from egf_batch.pipelines.backtest import backtest
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.models import promote, rollback
from egf_batch.pipelines.status import status
from egf_batch.registry.choice import in_service, service_faults
from egf_batch.registry.versions import Registry, change_registry, read_registry, starter_version
from tests.support.operation import TODAY, ZONE, add_version, at, fill, spoiled, trained

INDEX = "models/zone=SIMULATED/index.json"
PAST, LATER = TODAY + DAY * 2, TODAY + DAY * 9


def add(store, files=None, **options):
    return add_version(at(store), {"lstm": files or trained("lstm")}, **options)[0]


def manifest(store, *models):
    request = Request(models=models or ("ensemble",))
    return forecast(at(store, LATER), PAST, request, offline=True, publishing=False).run.manifest


def scored(store, version=None):
    return backtest(at(store, LATER), PAST, PAST, Request(models=("lstm",)), version).versions["lstm"]


def problems(store):
    return [each["message"] for each in status(at(store))["problems"] if each["kind"] == "damaged_model"]


@pytest.mark.parametrize("fate", ["rolled back", "held back", "never promoted"])
def test_a_past_day_uses_no_version_that_was(filled, fate):
    good = add(filled, until=TODAY - DAY * 3, held_out_days=10)
    if fate == "held back":
        other = add(filled, spoiled(), held_out_days=10)
    else:
        other = add(filled, experiment=fate == "never promoted")
    if fate == "rolled back":
        rollback(at(filled))
    assert manifest(filled)["model_versions"] == manifest(filled, "lstm")["model_versions"] == {"lstm": good.id}
    assert (scored(filled), scored(filled, other.id)) == (other if fate == "never promoted" else good, other)
    promote(at(filled), other.id)
    assert (manifest(filled)["model_versions"], scored(filled)) == ({"lstm": other.id}, other)


def test_a_backtest_says_when_only_a_rejected_version_could_be_scored(filled):
    add(filled, until=LATER)
    older = add(filled)
    with pytest.raises(InputError, match=f"held back.*--model-version {older.id}"):
        scored(filled)


def test_an_unknown_version_in_service_degrades_the_run_until_one_is_promoted(serving):
    assert (manifest(serving)["status"], problems(serving)) == ("ok", [])
    change_registry(serving, ZONE, lambda old: replace(old, service=(*old.service, "2024-typo")))
    made = manifest(serving)
    assert (made["status"], "2024-typo" in made["degraded"][0], "2024-typo" in problems(serving)[0]) == (
        "degraded",
        True,
        True,
    )
    assert manifest(serving, "pslp")["status"] == "ok"
    with pytest.raises(InputError, match="models promote"):
        rollback(at(serving))
    promote(at(serving), "latest")
    assert (manifest(serving)["status"], problems(serving)) == ("ok", [])


@pytest.mark.parametrize(("id_", "faults"), [("starter-2023-01-01-00000000", 0), ("20240101T000000Z-00000000", 1)])
def test_only_an_earlier_starter_becomes_the_starter_without_a_word(id_, faults):
    zone, registry = find_zone("DE-LU"), Registry(service=(id_,))
    version = in_service(registry, zone, "lstm")
    assert (version, len(service_faults(registry, [version]))) == (starter_version(zone), faults)


@pytest.mark.parametrize("garbage", [None, b"{"])
def test_a_lost_index_keeps_its_versions_but_puts_none_into_service(store, garbage):
    fill(store)
    versions = {add(store), add(store)}
    rolled_back, good = rollback(at(store))
    store.put(INDEX, garbage) if garbage else store.delete(INDEX)
    assert set(read_registry(store, ZONE).versions) == versions == {rolled_back, good}
    made = manifest(store)
    assert (made["model_versions"], "was lost" in made["degraded"][0], len(problems(store))) == ({}, True, 1)
    promote(at(store), good.id)
    assert (manifest(store)["model_versions"], problems(store)) == ({"lstm": good.id}, [])


def test_a_first_training_that_fails_is_not_taken_for_a_lost_index(filled):
    with pytest.raises(InputError):
        add(filled, dict.fromkeys(trained("lstm"), b'{"format_version": 1}'))
    assert read_registry(filled, ZONE) == Registry()

"""Seeded damage to real files: a parser gives a table or a clear refusal, and hostile sizes cost little."""

import random
import subprocess
import sys

import pytest

from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import find_zone
from egf_batch.sources.files import read_file
from egf_batch.sources.weather.open_meteo import read_places

SCRAPS = [b"", b"-1", b"1e999", b"NaN", b'"', b";", b",", b"<", b"&", b"\0", b"\xff", b"\n", b"9" * 30, b"null", b"[]"]


def damaged(data, seed):
    chance = random.Random(seed)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(min(len(data), chance.choice([400, 2500, len(data)])))
        data = data[:at] + chance.choice(SCRAPS) + data[at + chance.choice([0, 1, 4, 40]) :]
    return data


def test_damaged_downloads_are_read_or_refused(shared, tmp_path):
    lines = [line.split("\t") for line in (shared / "formats/expected.tsv").read_text().splitlines()[1:]]
    outcomes = []
    for name, zone in {line[0]: line[-1] for line in lines}.items():
        source = shared / "formats" / name
        for seed in range(12):
            (tmp_path / source.name).write_bytes(damaged(source.read_bytes(), f"{name}{seed}"))
            try:
                table = read_file(tmp_path / source.name, find_zone(zone))[1].table
            except InputError:
                outcomes.append(False)
            else:
                outcomes.append(True)
                assert table["time"].is_unique().all(), (name, seed)
                assert not any(column.is_infinite().any() for column in table.drop("time")), (name, seed)
    assert 0.05 < sum(outcomes) / len(outcomes) < 0.95


def test_damaged_weather_is_read_or_refused(shared):
    data = (shared / "formats/open-meteo-json/previous_runs_2024-11-01.json").read_bytes()
    for seed in range(400):
        try:
            (table,) = read_places(damaged(data, seed), ["temperature_2m"])
        except InputError:
            continue
        assert not table["temperature_2m"].is_infinite().any()
        assert table["time"].null_count() == 0


ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
HOSTILE = {
    "entities.xml": f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]><GL_MarketDocument>&e11;</GL_MarketDocument>',
    "nested.xml": "<GL_MarketDocument>" + "<a>" * 500_000,
    "nested.json": "[" * 2_000_000,
    "nested-smard.json": '{"series": ' + "[" * 2_000_000,
    "wide.csv": "time,load" + ",x" * 2_000_000 + "\n2024-01-01T00:00Z,1",
    "centuries.csv": "time,load\n0001-01-01T00:00Z,1\n9999-01-01T00:00Z,1\n",
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_files_are_refused_under_caps_on_memory_and_time(tmp_path, name):
    (tmp_path / name).write_text(HOSTILE[name])
    caps = "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2**30,) * 2); r.setrlimit(r.RLIMIT_CPU, (15, 15))"
    program = f"{caps}; from egf_batch.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "import", "--store", tmp_path / "store", tmp_path / name],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2, done.stderr
    assert "Cannot read" in done.stderr

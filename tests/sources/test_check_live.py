import polars as pl
import pytest

from benchmarks import check_live
from testbed.services import Entsoe, Smard
from tests.support.readings import utc


@pytest.mark.parametrize(("load_factor", "exit_code"), [(1, 0), (4, 1)])
def test_the_live_check_passes_on_real_data_and_notices_a_wrong_unit(
    shared, monkeypatch, capsys, load_factor, exit_code
):
    table = pl.read_parquet(shared / "data/de.parquet").filter(pl.col("time") > utc("2024-06-01"))
    with Entsoe(table) as entsoe, Smard(table.with_columns(pl.col("load") * load_factor)) as smard:
        for name, value in (entsoe.environ | smard.environ).items():
            monkeypatch.setenv(name, value)
        assert check_live.main(["--to", "2024-06-15"]) == exit_code
    assert ("FAIL  smard: mean load" in capsys.readouterr().out) == bool(exit_code)

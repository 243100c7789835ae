"""The newest forecast's mix as one column per series, in hourly means on the local clock, with pandas alone.

python read_with_pandas.py STORE [ZONE [TIME_ZONE]], where STORE is a folder.
"""

import json
import sys
from pathlib import Path

import pandas as pd

store, zone = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "DE-LU"
time_zone = sys.argv[3] if len(sys.argv) > 3 else "Europe/Berlin"

pointer = json.loads((store / f"latest/zone={zone}/latest.json").read_text())
# With pyarrow installed, pd.read_parquet on forecast.parquet gives the same table.
forecast = pd.read_csv(store / pointer["prefix"] / "forecast.csv", parse_dates=["time"])

mix_mw = forecast.query("model == 'ensemble' and unit == 'MW'").pivot(index="time", columns="series", values="value")
# Resample in UTC and convert afterwards, so that the hour which autumn repeats stays two.
print(mix_mw.resample("1h").mean().tz_convert(time_zone).round(2).to_csv(), end="")

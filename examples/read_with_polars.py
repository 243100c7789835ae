"""The newest forecast of CO2 intensity, with Polars alone.

python read_with_polars.py STORE [ZONE], where STORE is a folder. For a bucket, read the pointer with boto3.
"""

import json
import sys
from pathlib import Path

import polars as pl

store, zone = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "DE-LU"

# The pointer is written last, so the run that it names is whole.
pointer = json.loads((store / f"latest/zone={zone}/latest.json").read_text())
forecast = pl.read_parquet(store / pointer["prefix"] / "forecast.parquet")

intensity = forecast.filter(model="ensemble", series="co2_intensity").select("time", "value", "q10", "q90")
print(f"{zone} from {pointer['date']} on: {pointer['status']}", file=sys.stderr)
print(intensity.write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ"), end="")

"""Tomorrow by statsforecast's hourly SARIMA, one fit per series, from a wide table that ends at the time of issue.

It needs an older pandas than ours, so it runs in an environment of its own.
"""

import sys

import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import ARIMA

wide = pd.read_parquet(sys.argv[1]).set_index("time").resample("1h").mean().tail(28 * 24).interpolate()
running = [name for name in wide if not name.startswith("tso_") and name != "price" and wide[name].std() > 0]
long = wide[running].reset_index().melt("time", var_name="unique_id", value_name="y").rename(columns={"time": "ds"})
model = ARIMA(order=(2, 0, 1), seasonal_order=(1, 1, 1), season_length=24)
print(len(StatsForecast([model], freq="h", n_jobs=-1).forecast(31, long, level=[50, 80, 90])), "rows")

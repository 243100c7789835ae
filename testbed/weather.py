"""Open-Meteo on loopback, with simulated weather that matches a simulated grid."""

import json
from datetime import date, timedelta

import polars as pl

from testbed.services import Reply, _Service

UNITS = {"wind_speed_120m": "m/s", "shortwave_radiation": "W/m²", "temperature_2m": "°C"}


def weather_of(table):
    """Hourly stamps, as the service writes them."""
    share = pl.col("wind_onshore").clip(1, 47_000) / 48_000
    return table.select(
        "time",
        wind_speed_120m=(8 + 1.7 * (share / (1 - share)).log()).clip(0),
        shortwave_radiation=pl.col("solar").rolling_mean(4).shift(1) / 60,
        temperature_2m=12.0,
    ).filter(pl.col("time").dt.minute() == 0)


class OpenMeteo(_Service):
    """A forecast made N days before is N degrees too warm, so that a test can tell which one it got."""

    def answer(self, request):
        params, today = request.params, self.now.date()
        first = date.fromisoformat(params.get("start_date", str(today)))
        last = date.fromisoformat(
            params.get("end_date", str(today + timedelta(int(params.get("forecast_days", 7)) - 1)))
        )
        if request.path != "/v1/forecast" or (last - first).days >= 14 or params["models"] != "icon_seamless":
            return Reply(400, b'{"error": true, "reason": "Not a request that the tests expect"}')
        rows = self.table.filter(pl.col("time").dt.date().is_between(first, last))
        hourly, units = {"time": rows["time"].dt.strftime("%Y-%m-%dT%H:%M").to_list()}, {}
        for key in params["hourly"].split(","):
            name, _, age = key.partition("_previous_day")
            values, units[key] = rows[name] + int(age or 0) * (name == "temperature_2m"), UNITS[name]
            if units[key] == "m/s" and params.get("wind_speed_unit") != "ms":
                values, units[key] = values * 3.6, "km/h"
            hourly[key] = values.to_list()
        places = [{"utc_offset_seconds": 0, "hourly_units": units, "hourly": hourly}] * len(
            params["latitude"].split(",")
        )
        return Reply(body=json.dumps(places if len(places) > 1 else places[0]).encode())

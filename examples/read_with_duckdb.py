"""The mean CO2 intensity of every published day-ahead forecast, with DuckDB alone.

python read_with_duckdb.py STORE [ZONE], where STORE is a folder.
"""

import sys

import duckdb

store, zone = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "DE-LU"

# forecasts/ holds one file for each day and edition, so a glob counts no run twice.
# As a number, an edition such as 0900 would lose its zero.
QUERY = """
    SELECT date, issue, round(avg(value), 2) AS g_per_kwh
    FROM read_parquet($files, hive_partitioning = true, hive_types = {'issue': VARCHAR})
    WHERE model = 'ensemble' AND series = 'co2_intensity' AND lead_days = 1 AND NOT in_sample
    GROUP BY ALL
    ORDER BY ALL
"""
rows = duckdb.execute(QUERY, {"files": f"{store}/forecasts/zone={zone}/*/*/forecast.parquet"}).fetchall()
print("date,issue,g_per_kwh")
for row in rows:
    print(*row, sep=",")

rule_files: [../../jobs/alerts.yaml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series: # FR publishes once, degraded, and then fails for good; NL publishes on both days
      - {series: 'egf_forecast_issued_timestamp_seconds{task="forecast-1830", zone="FR"}', values: 0x400}
      - {series: 'egf_forecast_degraded{task="forecast-1830", zone="FR"}', values: 1x400}
      - {series: 'egf_job_exit_code{task="forecast-1830", zone="FR"}', values: 0x287 2x112}
      - {series: 'egf_forecast_issued_timestamp_seconds{task="forecast-1830", zone="NL"}', values: 0x287 86400x112}
      - {series: 'egf_forecast_degraded{task="forecast-1830", zone="NL"}', values: 1x24 0x375}
      - {series: 'egf_job_exit_code{task="forecast-1830", zone="NL"}', values: 75x400}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4h, exp_samples: []}
      - expr: count by (alertname, zone) (ALERTS{alertstate="firing"})
        eval_time: 27h
        exp_samples:
          - {labels: '{alertname="EgfForecastMissed", zone="FR"}', value: 1}
          - {labels: '{alertname="EgfForecastDegraded", zone="FR"}', value: 1}
          - {labels: '{alertname="EgfJobNeedsAPerson", zone="FR"}', value: 1}

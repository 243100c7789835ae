# Example Prometheus rules for the jobs in this folder. docs/runbook.md gives the cause and the action for each.
# Scrape a Pushgateway with `honor_labels: true`.
groups:
  - name: egf-batch
    rules:
      - alert: EgfForecastMissed
        # A day, an hour for waiting and retries, and the hour by which one day in autumn is longer.
        expr: time() - egf_forecast_issued_timestamp_seconds > 26 * 3600
        labels: {severity: page}
        annotations: {summary: "{{ $labels.task }} of {{ $labels.zone }} has not been published today."}
      - alert: EgfMetricsAbsent
        expr: absent(egf_forecast_issued_timestamp_seconds)
        for: 26h
        labels: {severity: page}
        annotations: {summary: "No forecast has reported its metrics."}
      - alert: EgfJobNeedsAPerson
        expr: egf_job_exit_code{task!="status"} == 1 or egf_job_exit_code{task!="status"} == 2
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.task }} of {{ $labels.zone }} failed in a way that no retry mends."}
      - alert: EgfForecastDegraded
        expr: egf_forecast_degraded == 1
        for: 5h # until the last catch-up has had its turn
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.task }} of {{ $labels.zone }} lacks an input or a model."}
      - alert: EgfDataStale
        expr: egf_forecast_issued_timestamp_seconds - egf_measured_until_timestamp_seconds > 24 * 3600
        labels: {severity: ticket}
        annotations: {summary: "The forecast of {{ $labels.zone }} rests on measurements that are over a day old."}
      - alert: EgfDrifting
        expr: egf_drifting == 1
        for: 2d
        labels: {severity: ticket}
        annotations: {summary: "The error or the coverage of {{ $labels.task }} in {{ $labels.zone }} is drifting."}
      - alert: EgfModelOld
        expr: time() - egf_model_trained_timestamp_seconds > 15 * 86400
        labels: {severity: ticket}
        annotations: {summary: "Two weekly trainings of {{ $labels.zone }} have made no version."}
      - alert: EgfModelHeldBack
        expr: egf_model_accepted == 0
        for: 15d
        labels: {severity: ticket}
        annotations: {summary: "Three new versions of {{ $labels.zone }} in a row were clearly worse."}

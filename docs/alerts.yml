# Example Prometheus rules for qsched. Add this file to rule_files, and fit the thresholds to your schedules.
# They expect a scrape job named qsched. Every node reports the cluster's gauges, so those are taken with max, not sum.
groups:
  - name: qsched
    rules:
      - alert: QschedDown
        expr: absent(up{job="qsched"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No qsched node answers, so no schedule is running.

      - alert: QschedNodeDown
        expr: up{job="qsched"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: QschedStoreUnreachable
        expr: qsched_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the state database."

      - alert: QschedSlotsNotFiring
        expr: max by (job) (qsched_oldest_overdue_slot_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A slot was due {{ $value | humanizeDuration }} ago and has no run yet."
          description: Look at the state database's load and locks, and at the nodes' clocks.

      - alert: QschedRunsWaiting
        expr: max by (job) (qsched_oldest_waiting_run_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A run has waited {{ $value | humanizeDuration }} to start."
          description: Add workers or nodes, or raise the maxConcurrency of the data source that is full.

      - alert: QschedStartLagHigh
        expr: histogram_quantile(0.99, sum by (job, le) (rate(qsched_start_lag_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One scheduled run in a hundred starts over {{ $value | humanizeDuration }} late."

      - alert: QschedManyFailures
        expr: |
          sum by (job) (increase(qsched_executions_total{status=~"FAILED|TIMEOUT|UNKNOWN"}[15m])) > 10
          and
          sum by (job) (rate(qsched_executions_total{status=~"FAILED|TIMEOUT|UNKNOWN"}[15m]))
            / sum by (job) (rate(qsched_executions_total{status!~"SKIPPED|CANCELLED"}[15m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of executions are failing.
          description: Owners are told of their own failures. This many suggests that an engine is in trouble.

      - alert: QschedWriteOutcomeUnknown
        expr: sum by (job) (increase(qsched_executions_total{status="UNKNOWN"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The outcome of a write was lost. Its owner must check the table.

      - alert: QschedDeliveriesBehind
        expr: max by (job) (qsched_oldest_due_delivery_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A notice has waited {{ $value | humanizeDuration }} to be sent."

      - alert: QschedMailNotLeaving
        expr: |
          sum by (job) (increase(qsched_delivery_attempts_total{channel="MAIL", status="PENDING"}[30m])) > 5
          unless
          sum by (job) (increase(qsched_delivery_attempts_total{channel="MAIL", status="SENT"}[30m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The mail server takes no mail, so nobody hears of failures.
          description: The nodes log its answers under "notice not delivered".

      - alert: QschedRequestsFailing
        expr: |
          sum by (job) (rate(qsched_http_requests_total{code=~"5..", route!~"/healthz|/readyz|/metrics"}[5m]))
            / sum by (job) (rate(qsched_http_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a server error."

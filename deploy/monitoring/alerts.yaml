# Prometheus rules. They expect Veery's pods to be scraped under a job whose name starts with `veery`.
# docs/operations.md has the remedy for each.
groups:
  - name: veery
    rules:
      - alert: VeeryProcessDown
        expr: up{job=~"veery.*"} == 0 or absent(up{job=~"veery.*"})
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A process does not answer Prometheus, or there is none.

      - alert: VeeryCallsFailing
        expr: |
          sum by (method) (
            rate(mesh_server_errors_total{code=~"UNAVAILABLE|INTERNAL|UNKNOWN|DEADLINE_EXCEEDED"}[5m])
          ) / sum by (method) (rate(mesh_server_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: More than 1% of {{ $labels.method }} calls fail through no fault of the caller.

      - alert: VeeryReadsSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(mesh_server_seconds_bucket{method=~"HomeMixerService/(Batch)?GetHome.*"}[5m])
          )) > 0.25
        for: 10m
        labels: {severity: page}
        annotations:
          summary: More than 1% of Following reads take over 250 ms.

      - alert: VeeryPostgresUnreachable
        expr: veery_log_lag_seconds > 10
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the event log's head, and so serves no reads."

      - alert: VeerySheddingLoad
        expr: sum by (method) (rate(mesh_server_shed_total[5m])) > 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.method }} calls are refused for lack of capacity."

      - alert: VeeryCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(veery_commit_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: More than 1% of transactions take over half a second.

      - alert: VeeryPoolExhausted
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(veery_postgres_pool_wait_seconds_bucket[5m])
          )) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} waits for Postgres connections."

      - alert: VeeryRedisFailing
        expr: sum(rate(veery_store_failures_total{store="redis"}[2m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Redis fails calls. Feeds are right, but cost more.

      - alert: VeeryFanoutBehind
        expr: max(veery_fanout_lag_events) > 200000
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Fanout is behind the log. Feeds are right, but cost more.

      - alert: VeeryRebuildsPutOff
        expr: sum(rate(veery_timeline_rebuilds_total{outcome="put_off"}[5m])) > 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Timelines go missing faster than they may be rebuilt.

      - alert: VeeryRetriesDenied
        expr: sum by (method) (rate(mesh_client_retries_denied_total[5m])) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Callers of {{ $labels.method }} have used up their retry budget.

      - alert: VeeryLoopStalling
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (rate(veery_loop_lag_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has a saturated event loop."

      # A relay that has never reached Kafka has no place, and so no lag.
      - alert: VeeryKafkaFailing
        expr: sum(rate(veery_store_failures_total{store="kafka"}[2m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Kafka fails calls. Veery is unharmed, but the topic's consumers get nothing.

      - alert: VeeryRelayBehind
        expr: max(veery_kafka_relay_lag_events) > 200000
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Kafka's copy of the event log is behind.

      - alert: VeerySearchRebuilding
        expr: max by (partition) (veery_search_rebuilding) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: A replica of search partition {{ $labels.partition }} has lacked tweets for an hour.

      - alert: VeeryForYouDegraded
        expr: sum by (stage) (rate(veery_for_you_failures_total[5m])) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: For You pages are made without {{ $labels.stage }}.

      - alert: VeeryHousekeepingBehind
        expr: min by (chore) (veery_housekeeping_behind_seconds) > 3600
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: No replica has finished with the expired {{ $labels.chore }} for over an hour.

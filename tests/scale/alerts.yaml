# For `promtool test rules`: which alerts fire after two hours of these series.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - name: healthy, though callers make mistakes and one replica lags at housekeeping
    interval: 1m
    input_series:
      - {series: 'up{job="veery"}', values: 1+0x120}
      - {series: 'mesh_server_seconds_count{method="A/B"}', values: 0+1000x120}
      - {series: 'mesh_server_errors_total{method="A/B", code="NOT_FOUND"}', values: 0+500x120}
      - {series: 'mesh_server_errors_total{method="A/B", code="UNAVAILABLE"}', values: 0+5x120}
      - {series: veery_log_lag_seconds, values: 0.2+0x120}
      - {series: 'veery_housekeeping_behind_seconds{chore="c", instance="a"}', values: 30+0x120}
      - {series: 'veery_housekeeping_behind_seconds{chore="c", instance="b"}', values: 9000+0x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="veery"}', values: 0+0x120}
      - {series: 'mesh_server_seconds_count{method="A/B"}', values: 0+1000x120}
      - {series: 'mesh_server_errors_total{method="A/B", code="UNAVAILABLE"}', values: 0+20x120}
      - {series: 'mesh_server_seconds_bucket{method="HomeMixerService/GetHome", le="1.0"}', values: 0+9x120}
      - {series: 'mesh_server_seconds_bucket{method="HomeMixerService/GetHome", le="+Inf"}', values: 0+9x120}
      - {series: veery_log_lag_seconds, values: 0+60x120}
      - {series: 'mesh_server_shed_total{method="A/B"}', values: 0+600x120}
      - {series: 'veery_commit_seconds_bucket{le="1.0"}', values: 0+9x120}
      - {series: 'veery_commit_seconds_bucket{le="+Inf"}', values: 0+9x120}
      - {series: 'veery_postgres_pool_wait_seconds_bucket{le="1.0"}', values: 0+9x120}
      - {series: 'veery_postgres_pool_wait_seconds_bucket{le="+Inf"}', values: 0+9x120}
      - {series: 'veery_store_failures_total{store="redis"}', values: 0+9x120}
      - {series: 'veery_store_failures_total{store="kafka"}', values: 0+9x120}
      - {series: veery_fanout_lag_events, values: 0+9000x120}
      - {series: 'veery_timeline_rebuilds_total{outcome="put_off"}', values: 0+600x120}
      - {series: 'mesh_client_retries_denied_total{method="A/B"}', values: 0+60x120}
      - {series: 'veery_loop_lag_seconds_bucket{le="1.0"}', values: 0+9x120}
      - {series: 'veery_loop_lag_seconds_bucket{le="+Inf"}', values: 0+9x120}
      - {series: veery_kafka_relay_lag_events, values: 0+9000x120}
      - {series: 'veery_search_rebuilding{partition="0"}', values: 1+0x120}
      - {series: 'veery_for_you_failures_total{stage="s"}', values: 0+60x120}
      - {series: 'veery_housekeeping_behind_seconds{chore="c"}', values: 0+60x120}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 2h, exp_samples: [{labels: "{}", value: 17}]}

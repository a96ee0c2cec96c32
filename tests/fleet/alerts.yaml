# For `promtool test rules`: one host that is well, and one with every trouble.
rule_files: [../../packaging/prometheus/wick.rules.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'wick_up{instance="well"}', values: 1x90}
      - {series: 'wick_up{instance="ill"}', values: 0x90}
      - {series: 'wick_healthy{instance="well"}', values: 1x90}
      - {series: 'wick_healthy{instance="ill"}', values: 0x90}
      - {series: 'wick_cpu_budget_cores{instance="well"}', values: 0.02x90}
      - {series: 'wick_cpu_budget_cores{instance="ill"}', values: 0.02x90}
      - {series: 'wick_cpu_seconds_total{instance="well", part="bpf"}', values: 0+1x90}
      - {series: 'wick_cpu_seconds_total{instance="ill", part="bpf"}', values: 0+1x90}
      - {series: 'wick_cpu_seconds_total{instance="ill", part="daemon"}', values: 0+1x90}
      - {series: 'wick_memory_budget_bytes{instance="well"}', values: 100x90}
      - {series: 'wick_memory_budget_bytes{instance="ill"}', values: 100x90}
      - {series: 'wick_memory_bytes{instance="well", part="bpf"}', values: 60x90}
      - {series: 'wick_memory_bytes{instance="ill", part="bpf"}', values: 60x90}
      - {series: 'wick_memory_bytes{instance="ill", part="daemon"}', values: 60x90}
      - {series: 'wick_limited{instance="well", budget="cpu"}', values: 0x90}
      - {series: 'wick_limited{instance="ill", budget="cpu"}', values: 1x90}
      - {series: 'wick_samples_total{instance="well"}', values: 0+1000x90}
      - {series: 'wick_samples_total{instance="ill"}', values: 0+1000x90}
      - {series: 'wick_whole_stacks_total{instance="well"}', values: 0+999x90}
      - {series: 'wick_whole_stacks_total{instance="ill"}', values: 0+500x90}
      - {series: 'wick_lost_total{instance="well", cause="ring_full"}', values: 0+1x90}
      - {series: 'wick_lost_total{instance="well", cause="thinned_stalls"}', values: 0+100x90}
      - {series: 'wick_lost_total{instance="well", cause="crowded_waits"}', values: 0+100x90}
      - {series: 'wick_lost_total{instance="well", cause="folded_stalls"}', values: 0+100x90}
      - {series: 'wick_lost_total{instance="well", cause="files_and_peers"}', values: 0+100x90}
      - {series: 'wick_lost_total{instance="well", cause="late_reads"}', values: 0+100x90}
      - {series: 'wick_lost_total{instance="ill", cause="ring_full"}', values: 0+100x90}
      - {series: 'wick_push_lag_seconds{instance="well"}', values: 10x90}
      - {series: 'wick_push_lag_seconds{instance="ill"}', values: 0+60x90}
      - {series: 'wick_push_refused_profiles_total{instance="well"}', values: 0x90}
      - {series: 'wick_push_refused_profiles_total{instance="ill"}', values: 0+1x90}
      - {series: 'wick_push_lost_windows_total{instance="well"}', values: 0x90}
      - {series: 'wick_push_lost_windows_total{instance="ill"}', values: 0x90}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{instance="ill"}', value: 9}]

# Example alerts on the /metrics of `wick web`. docs/reference/fleet.md lists the metrics.
groups:
  - name: wick
    rules:
      - alert: WickDown
        expr: wick_up == 0
        for: 5m
        annotations:
          summary: "wickd on {{ $labels.instance }} does not answer. See `journalctl -u wickd`."
      - alert: WickUnhealthy
        expr: wick_healthy == 0
        for: 10m
        annotations:
          summary: "wickd on {{ $labels.instance }} is not recording all that it should. Run `wick doctor`."
      - alert: WickOverCpuBudget
        expr: sum without (part) (rate(wick_cpu_seconds_total[15m])) > 1.5 * wick_cpu_budget_cores
        for: 30m
        annotations:
          summary: "Profiling {{ $labels.instance }} costs {{ $value | humanizePercentage }} of a core."
      - alert: WickOverMemoryBudget
        expr: sum without (part) (wick_memory_bytes) > wick_memory_budget_bytes
        for: 15m
        annotations:
          summary: "wickd on {{ $labels.instance }} uses {{ $value | humanize1024 }}B."
      - alert: WickRateLimited
        expr: wick_limited == 1
        for: 1h
        annotations:
          summary: "budget.{{ $labels.budget }} has been lowering the rate on {{ $labels.instance }} for an hour."
      - alert: WickBrokenStacks
        expr: rate(wick_whole_stacks_total[30m]) / rate(wick_samples_total[30m]) < 0.9
        for: 30m
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of stacks on {{ $labels.instance }} are whole. See `wick top --by unwind`."
      # The causes that are left out keep their time.
      - alert: WickLosingData
        expr: >-
          rate(wick_lost_total{cause!~"thinned_stalls|crowded_waits|folded_stalls|files_and_peers|late_reads"}[30m])
          > ignoring (cause) group_left 0.05 * rate(wick_samples_total[30m])
        for: 30m
        annotations:
          summary: "wickd on {{ $labels.instance }} keeps losing data: {{ $labels.cause }}."
      # Pyroscope refuses what is older than an hour.
      - alert: WickPushBehind
        expr: wick_push_lag_seconds > 900
        for: 5m
        annotations:
          summary: "Pushing from {{ $labels.instance }} to {{ $labels.store }} is {{ $value | humanizeDuration }} behind."
      - alert: WickPushDropping
        expr: increase(wick_push_refused_profiles_total[30m]) + increase(wick_push_lost_windows_total[30m]) > 0
        annotations:
          summary: "Profiles of {{ $labels.instance }} did not reach {{ $labels.store }}. See `journalctl -u wick-push`."

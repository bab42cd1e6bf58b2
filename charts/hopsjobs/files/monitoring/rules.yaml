# Prometheus rules for the operator. The chart puts its own Service's name in the `job` matchers.
groups:
  - name: hopsjobs
    rules:
      - alert: HopsjobsNoLeader
        expr: absent(hopsjobs_leader{job="hopsjobs-metrics"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No hopsjobs operator is leading, so no run starts or ends.
          description: Read the operator's log, and check that its pods are up and reach the API server.
      - alert: HopsjobsApiErrors
        # Conflicts and refused pods are part of normal work.
        expr: sum(rate(hopsjobs_api_errors_total{job="hopsjobs-metrics", code=~"0|401|429|5.."}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The operator's requests to the API server keep failing.
          description: They are tried again. The operator's log gives the cause.
      - alert: HopsjobsFallingBehind
        expr: max(min_over_time(hopsjobs_queue_depth{job="hopsjobs-metrics"}[5m])) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The operator's queue does not empty.
          description: Check the operator's CPU and the API server's latency.
      - alert: HopsjobsNoticesUndelivered
        expr: max(hopsjobs_oldest_notice_age_seconds{job="hopsjobs-metrics"}) > 600
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Jobs' alerts and emails are not being delivered.
          description: They are kept and tried again. The operator's log names the receiver or Alertmanager.
      - alert: HopsjobsArchiveFailing
        expr: max(hopsjobs_archive_failing{job="hopsjobs-metrics"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The archive cannot be written to, so no run is pruned and ended pods pile up.
          description: Copies are kept and tried again. The operator's log gives the cause.
      - alert: HopsjobsFiresLate
        expr: >-
          histogram_quantile(0.9, sum by (le) (rate(hopsjobs_fire_delay_seconds_bucket{job="hopsjobs-metrics"}[15m])))
          > 60
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of scheduled runs are made more than a minute late.
          description: Look for a Schedule with a backlog. Its runs may take longer than its interval.
      - alert: HopsjobsFiresSkipped
        expr: sum by (namespace) (increase(hopsjobs_fires_skipped_total{job="hopsjobs-metrics"}[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: Schedules in {{ $labels.namespace }} skipped fires.
          description: Their Warning events say why.
      - alert: HopsjobsCoverageGaps
        expr: sum by (namespace) (hopsjobs_coverage_gaps{job="hopsjobs-metrics", reason=~"Failed|Unknown|Stale"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Schedules in {{ $labels.namespace }} have intervals that did not succeed or are stale.
          description: status.coverage lists them. A backfill or a repair closes them.
      - alert: HopsjobsRunsFailing
        expr: >-
          sum by (namespace) (increase(hopsjobs_runs_ended_total{job="hopsjobs-metrics", state=~".*FAIL.*"}[30m])) >= 3
          and
          sum by (namespace) (increase(hopsjobs_runs_ended_total{job="hopsjobs-metrics", state=~".*FAIL.*"}[30m]))
          > sum by (namespace) (increase(hopsjobs_runs_ended_total{job="hopsjobs-metrics", state="FINISHED"}[30m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Most runs in {{ $labels.namespace }} are failing.
          description: Each run's message gives its cause.
      - alert: HopsjobsStalled
        expr: sum by (namespace, kind) (hopsjobs_stalled{job="hopsjobs-metrics"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: In {{ $labels.namespace }}, an object of kind {{ $labels.kind }} waits for a person.
          description: Its Ready condition gives the cause.

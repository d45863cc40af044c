# Critical means that events are being rejected or could be lost. docs/operations/monitoring.md says what to do about each.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: footfall
spec:
  groups:
    - name: footfall-events
      rules:
        - alert: FootfallIngestDown
          expr: |
            max by (namespace) (footfall_object_ready{kind="Project"})
            unless sum by (namespace) (up{job="footfall", component="ingest"}) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No ingest Pod is responding in {{ $labels.namespace }}.
        - alert: FootfallIngestFailing
          expr: |
            sum by (namespace) (rate(footfall_http_requests_total{component="ingest", code=~"5.."}[5m]))
            / sum by (namespace) (rate(footfall_http_requests_total{component="ingest"}[5m])) > 0.05
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Ingest in {{ $labels.namespace }} rejects {{ $value | humanizePercentage }} of requests.
        - alert: FootfallEventsRefused
          expr: |
            sum by (namespace, source) (rate(footfall_ingest_refused_total[15m]))
            > 0.05 * sum by (namespace, source) (rate(footfall_ingest_accepted_total[15m]))
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Source {{ $labels.source }} in {{ $labels.namespace }} has more than one rejected event per 20 accepted.
        - alert: FootfallNotStoring
          expr: |
            time() - max by (namespace) (footfall_project_stored_timestamp_seconds) > 300
            unless on (namespace) footfall_object_condition{kind="Project", condition="Suspended"}
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Events in {{ $labels.namespace }} are not reaching ClickHouse, and wait in Kafka.
        - alert: FootfallLagGrowing
          expr: |
            max by (namespace) (footfall_project_lag_records) > 10000
            and max by (namespace) (deriv(footfall_project_lag_records[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The window workers in {{ $labels.namespace }} are {{ $value }} records behind, and the lag is growing.
        - alert: FootfallEventsLost
          expr: max by (namespace) (footfall_object_condition{kind="Project", condition="EventsLost"})
          labels: {severity: critical}
          annotations:
            summary: Kafka dropped events of {{ $labels.namespace }} before they were stored.
    - name: footfall-actions
      rules:
        - alert: FootfallStageStuck
          expr: max by (namespace, stage) (footfall_project_stage_stuck) == 1
          for: 3m
          labels: {severity: warning}
          annotations:
            summary: The {{ $labels.stage }} stage in {{ $labels.namespace }} has work waiting and makes no progress.
        - alert: FootfallRulesBehind
          expr: max by (namespace) (footfall_project_rules_lag_seconds) > 300
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The rules in {{ $labels.namespace }} are {{ $value | humanizeDuration }} behind.
        - alert: FootfallMessagesWaiting
          expr: |
            max by (namespace, destination) (footfall_destination_due_messages) > 0
            unless sum by (namespace, destination) (rate(footfall_dispatch_outcomes_total[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Messages for {{ $labels.destination }} in {{ $labels.namespace }} are due, but no delivery is being attempted.
        - alert: FootfallDeliveriesFailing
          expr: |
            sum by (namespace, destination) (rate(footfall_dispatch_outcomes_total{state=~"pending|dead"}[15m]))
            / sum by (namespace, destination) (rate(footfall_dispatch_outcomes_total[15m])) > 0.5
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Most delivery attempts to {{ $labels.destination }} in {{ $labels.namespace }} fail.
    - name: footfall-objects
      rules:
        - alert: FootfallOperatorDown
          # Only the leader runs controllers.
          expr: absent(controller_runtime_reconcile_total{job="footfall", controller="project"})
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: No Footfall operator is the leader, so nothing is applied or built, and most other alerts have no data.
        - alert: FootfallProjectNotReady
          expr: max by (namespace, name) (footfall_object_ready{kind="Project"}) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Project {{ $labels.name }} in {{ $labels.namespace }} is not Ready.
        - alert: FootfallObjectsStalled
          expr: count by (namespace, kind, reason) (footfall_object_condition{condition="Stalled"})
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} of kind {{ $labels.kind }} in {{ $labels.namespace }} need user action: {{ $labels.reason }}."
        - alert: FootfallObjectsWaiting
          expr: |
            count by (namespace, kind) (
              footfall_object_condition{kind!="Project", condition="Reconciling", reason!~"Suspended|ProjectNotReady|StageStuck"})
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} of kind {{ $labels.kind }} in {{ $labels.namespace }} have not been Ready for an hour."
        - alert: FootfallBuildsStale
          expr: |
            count by (namespace) (
              footfall_object_condition{condition="Stale"}
              unless on (namespace, kind, name) footfall_object_condition{condition="Suspended"})
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} objects in {{ $labels.namespace }} serve a stale build."
        - alert: FootfallMemoryTight
          expr: go_memstats_heap_alloc_bytes{job="footfall"} / go_gc_gomemlimit_bytes{job="footfall"} > 0.85
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Pod {{ $labels.pod }} in {{ $labels.namespace }} is close to its memory limit.

# Test cases for promtool. Every alert must fire for the namespace unhealthy. None may fire for healthy, which is only
# busy, or for suspended. The Go test replaces ALL by the number of alerts.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'footfall_object_ready{namespace="unhealthy", kind="Project", name="shop"}', values: 0+0x90}
      - {series: 'up{namespace="unhealthy", job="footfall", component="ingest"}', values: 0+0x90}
      - {series: 'footfall_http_requests_total{namespace="unhealthy", component="ingest", code="503"}', values: 0+10x90}
      - {series: 'footfall_http_requests_total{namespace="unhealthy", component="ingest", code="200"}', values: 0+90x90}
      - {series: 'footfall_ingest_refused_total{namespace="unhealthy", source="web"}', values: 0+10x90}
      - {series: 'footfall_ingest_accepted_total{namespace="unhealthy", source="web"}', values: 0+0x90}
      - {series: 'footfall_project_stored_timestamp_seconds{namespace="unhealthy"}', values: 0+0x90}
      - {series: 'footfall_project_lag_records{namespace="unhealthy"}', values: 0+1000x90}
      - {series: 'footfall_project_rules_lag_seconds{namespace="unhealthy"}', values: 0+60x90}
      - {series: 'footfall_project_stage_stuck{namespace="unhealthy", stage="resolver"}', values: 1+0x90}
      - {series: 'footfall_destination_due_messages{namespace="unhealthy", destination="mail"}', values: 5+0x90}
      - {series: 'footfall_dispatch_outcomes_total{namespace="unhealthy", destination="crm", state="pending"}', values: 0+5x90}
      - {series: 'footfall_object_condition{namespace="unhealthy", kind="Project", name="shop", condition="EventsLost", reason="OffsetsExpired"}', values: 1+0x90}
      - {series: 'footfall_object_condition{namespace="unhealthy", kind="Destination", name="sms", condition="Stalled", reason="Halted"}', values: 1+0x90}
      - {series: 'footfall_object_condition{namespace="unhealthy", kind="Segment", name="a", condition="Reconciling", reason="MissingReference"}', values: 1+0x90}
      - {series: 'footfall_object_condition{namespace="unhealthy", kind="Segment", name="b", condition="Stale", reason="JobFailed"}', values: 1+0x90}
      - {series: 'go_memstats_heap_alloc_bytes{namespace="unhealthy", job="footfall", pod="rules"}', values: 95+0x90}
      - {series: 'go_gc_gomemlimit_bytes{namespace="unhealthy", job="footfall", pod="rules"}', values: 100+0x90}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 80m
        exp_samples: [{labels: "{}", value: ALL}]
  - interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_total{job="footfall", controller="project"}', values: 0+6x90}
      - {series: 'footfall_object_ready{namespace="healthy", kind="Project", name="shop"}', values: 1+0x40 0+0x2 1+0x50}
      - {series: 'up{namespace="healthy", job="footfall", component="ingest", pod="a"}', values: 1+0x90}
      - {series: 'up{namespace="healthy", job="footfall", component="ingest", pod="b"}', values: 0+0x90}
      - {series: 'footfall_http_requests_total{namespace="healthy", component="ingest", code="503"}', values: 0+1x90}
      - {series: 'footfall_http_requests_total{namespace="healthy", component="ingest", code="200"}', values: 0+99x90}
      - {series: 'footfall_ingest_refused_total{namespace="healthy", source="web"}', values: 0+1x90}
      - {series: 'footfall_ingest_accepted_total{namespace="healthy", source="web"}', values: 0+99x90}
      - {series: 'footfall_project_stored_timestamp_seconds{namespace="healthy"}', values: 0+60x90}
      - {series: 'footfall_project_lag_records{namespace="healthy"}', values: 95000-1000x90}
      - {series: 'footfall_project_rules_lag_seconds{namespace="healthy"}', values: 5+0x90}
      - {series: 'footfall_project_stage_stuck{namespace="healthy", stage="sink"}', values: 0+0x40 1+0x1 0+0x50}
      - {series: 'footfall_project_stage_lag_seconds{namespace="healthy", stage="sink"}', values: 5400-60x90}
      - {series: 'footfall_destination_due_messages{namespace="healthy", destination="crm"}', values: 5000+0x90}
      - {series: 'footfall_dispatch_outcomes_total{namespace="healthy", destination="crm", state="delivered"}', values: 0+50x90}
      - {series: 'footfall_dispatch_outcomes_total{namespace="healthy", destination="crm", state="pending"}', values: 0+5x90}
      - {series: 'footfall_object_condition{namespace="healthy", kind="Segment", name="b", condition="Stale", reason="Overdue"}', values: 1+0x90}
      - {series: 'footfall_object_condition{namespace="healthy", kind="Segment", name="b", condition="Suspended", reason="Suspended"}', values: 1+0x90}
      - {series: 'footfall_project_stored_timestamp_seconds{namespace="suspended"}', values: 0+0x90}
      - {series: 'footfall_object_condition{namespace="suspended", kind="Project", name="shop", condition="Suspended", reason="Suspended"}', values: 1+0x90}
      - {series: 'go_memstats_heap_alloc_bytes{namespace="healthy", job="footfall", pod="rules"}', values: 50+0x90}
      - {series: 'go_gc_gomemlimit_bytes{namespace="healthy", job="footfall", pod="rules"}', values: 100+0x90}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[80m])
        eval_time: 80m
        exp_samples: []

apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: footfall
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {app.kubernetes.io/name: footfall}
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      # The operator's metrics have the namespace label of the object that they describe, not of the operator's Pod.
      honorLabels: true
      relabelings:
        - {targetLabel: job, replacement: footfall}
        - {targetLabel: component, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]}

# Scales the window, rules and dispatch workers of the Project in namespace shop by their backlog. Omit replicas and
# autoscaling from those workers in the Project, and set serverAddress to your Prometheus. KEDA treats a missing metric
# as an error, and then leaves the replica count unchanged.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: footfall-window, namespace: shop}
spec:
  scaleTargetRef: {name: footfall-window}
  minReplicaCount: 1
  maxReplicaCount: 12 # kafka.partitions
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: max(footfall_project_lag_records{namespace="shop"})
        threshold: "10000" # Kafka records per Pod
        ignoreNullValues: "false"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: footfall-rules, namespace: shop}
spec:
  scaleTargetRef: {name: footfall-rules}
  minReplicaCount: 1
  maxReplicaCount: 12 # kafka.partitions
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each scaling event rebalances the partitions, and the Pods then reload their people's events.
        scaleUp: {stabilizationWindowSeconds: 300}
        scaleDown: {stabilizationWindowSeconds: 1800}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: max(footfall_project_rules_lag_seconds{namespace="shop"})
        threshold: "60" # one Pod per minute of lag
        ignoreNullValues: "false"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: footfall-dispatch, namespace: shop}
spec:
  scaleTargetRef: {name: footfall-dispatch}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: sum(max by (destination) (footfall_destination_due_messages{namespace="shop"}) > bool 1000)
        threshold: "1" # one Pod per Destination with a backlog, since only one Pod delivers for each
        ignoreNullValues: "false"

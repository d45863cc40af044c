# One ClickHouse server under Altinity's operator, with a user for this Project alone.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: main
  namespace: data
spec:
  configuration:
    clusters:
      - name: main
        # With more shards or replicas, the Project must set clickhouse.cluster: main.
        layout: {shardsCount: 1, replicasCount: 1}
    users:
      footfall_shop/password:
        valueFrom:
          secretKeyRef: {name: footfall-shop-clickhouse, key: password}
      # Restrict this to your Pod CIDR.
      footfall_shop/networks/ip: ["::/0"]
      footfall_shop/grants/query:
        - GRANT ALL ON footfall_shop.*
        - GRANT SELECT ON system.parts
        - GRANT SELECT ON system.processes
        - GRANT TABLE ENGINE ON MergeTree
        - GRANT TABLE ENGINE ON ReplacingMergeTree
        - GRANT TABLE ENGINE ON SummingMergeTree
        - GRANT TABLE ENGINE ON CollapsingMergeTree
  defaults:
    templates: {dataVolumeClaimTemplate: data}
  templates:
    volumeClaimTemplates:
      - name: data
        reclaimPolicy: Retain
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 100Gi}
---
# The Secret holds the username footfall_shop, and the same password.
apiVersion: footfall.dev/v1alpha1
kind: Project
metadata:
  name: shop
  namespace: shop
spec:
  kafka:
    brokers: ["kafka.data:9092"]
  clickhouse:
    addresses: ["clickhouse-main.data.svc:9000"]
    secretRef: {name: clickhouse}

# One ClickHouse server under ClickHouse's own operator. Once it runs, create a dedicated user for the Project, with the
# grants in docs/operations/stores.md, and put its username and password in the Secret clickhouse.
apiVersion: clickhouse.com/v1alpha1
kind: KeeperCluster
metadata:
  name: main
  namespace: data
spec:
  replicas: 3
  dataVolumeClaimSpec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 5Gi}
---
apiVersion: clickhouse.com/v1alpha1
kind: ClickHouseCluster
metadata:
  name: main
  namespace: data
spec:
  # With more shards or replicas, the Project must name the cluster in clickhouse.cluster.
  shards: 1
  replicas: 1
  keeperClusterRef: {name: main}
  settings:
    defaultUserPassword:
      secret: {name: clickhouse-admin, key: password}
  dataVolumeClaimSpec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 100Gi}
---
apiVersion: footfall.dev/v1alpha1
kind: Project
metadata:
  name: shop
  namespace: shop
spec:
  kafka:
    brokers: ["kafka.data:9092"]
  clickhouse:
    addresses: ["main-clickhouse-headless.data.svc:9000"]
    secretRef: {name: clickhouse}

# For a Strimzi Kafka named main in namespace data, with simple authorisation, and SCRAM-SHA-512 over TLS on port 9093.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: footfall-shop
  namespace: data
  labels: {strimzi.io/cluster: main}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: footfall.shop., patternType: prefix}
        operations: [Read, Write]
      - resource: {type: group, name: footfall.shop., patternType: prefix}
        operations: [Read]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: footfall.shop.events
  namespace: data
  labels: {strimzi.io/cluster: main}
spec:
  # Must equal the Project's kafka.partitions. Never increase it.
  partitions: 12
  replicas: 3
  config: {retention.ms: 604800000, min.insync.replicas: 2}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: footfall.shop.removals
  namespace: data
  labels: {strimzi.io/cluster: main}
spec:
  partitions: 1
  replicas: 3
  config: {cleanup.policy: compact, min.insync.replicas: 2}
---
# Strimzi creates the two Secrets in its own namespace. Copy them to this one, and keep the copies current.
apiVersion: footfall.dev/v1alpha1
kind: Project
metadata:
  name: shop
  namespace: shop
spec:
  kafka:
    brokers: ["main-kafka-bootstrap.data.svc:9093"]
    tls:
      caSecretRef: {name: main-cluster-ca-cert, key: ca.crt}
    sasl:
      mechanism: SCRAM-SHA-512
      username: footfall-shop
      passwordSecretRef: {name: footfall-shop, key: password}
    manageTopics: false
    partitions: 12
  clickhouse:
    addresses: ["clickhouse.data:9000"]
    secretRef: {name: clickhouse}

# Kafka and ClickHouse for a trial. Each is one Pod, and loses its data with that Pod.
apiVersion: v1
kind: Pod
metadata:
  name: kafka
  labels: {app: kafka}
spec:
  # Service links would set KAFKA_PORT, which the image reads as a broker setting.
  enableServiceLinks: false
  containers:
    - name: kafka
      image: apache/kafka:4.4.0
      env:
        - {name: KAFKA_NODE_ID, value: "1"}
        - {name: KAFKA_PROCESS_ROLES, value: "broker,controller"}
        - {name: KAFKA_LISTENERS, value: "PLAINTEXT://:9092,CONTROLLER://localhost:9093"}
        - {name: KAFKA_ADVERTISED_LISTENERS, value: "PLAINTEXT://kafka.shop.svc:9092"}
        - {name: KAFKA_CONTROLLER_LISTENER_NAMES, value: CONTROLLER}
        - {name: KAFKA_CONTROLLER_QUORUM_VOTERS, value: "1@localhost:9093"}
        - {name: KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR, value: "1"}
---
apiVersion: v1
kind: Service
metadata:
  name: kafka
spec:
  selector: {app: kafka}
  ports: [{port: 9092}]
---
apiVersion: v1
kind: Pod
metadata:
  name: clickhouse
  labels: {app: clickhouse}
spec:
  enableServiceLinks: false
  containers:
    - name: clickhouse
      image: clickhouse/clickhouse-server:26.7
      env:
        - name: CLICKHOUSE_USER
          valueFrom:
            secretKeyRef: {name: clickhouse, key: username}
        - name: CLICKHOUSE_PASSWORD
          valueFrom:
            secretKeyRef: {name: clickhouse, key: password}
---
apiVersion: v1
kind: Service
metadata:
  name: clickhouse
spec:
  selector: {app: clickhouse}
  ports: [{port: 9000}]

# A small shop. The Secret holds the keys username and password.
apiVersion: footfall.dev/v1alpha1
kind: Project
metadata:
  name: shop
spec:
  timeZone: Europe/London
  kafka:
    brokers: ["kafka.data:9092"]
  clickhouse:
    addresses: ["clickhouse.data:9000"]
    secretRef: {name: clickhouse}

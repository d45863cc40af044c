# The input of TestGolden_Children: a Project that sets every field from which child objects are built.
metadata: {name: shop, namespace: shop, uid: project-uid, generation: 3}
spec:
  timeZone: Europe/London
  deduplicationWindow: 48h
  deletionPolicy: Retain
  kafka:
    brokers: ["kafka:9092"]
    partitions: 12
    retention: 7d
    replicationFactor: 3
    tls: {caSecretRef: {name: credentials, key: ca}}
    sasl: {mechanism: PLAIN, username: shop, passwordSecretRef: {name: credentials, key: password}}
  clickhouse:
    addresses: ["clickhouse:9000"]
    secretRef: {name: credentials}
  imagePullSecrets: [{name: registry}]
  placement:
    nodeSelector: {pool: data}
    tolerations: [{key: dedicated, operator: Exists}]
  builds:
    at: "02:00"
    resources: {limits: {memory: 8Gi}}
  ingest:
    autoscaling: {minReplicas: 2, maxReplicas: 6, targetCPUPercent: 80}
    ingress: {host: events.shop.example, className: nginx, tlsSecretName: events-tls, annotations: {a: b}}
    places: {url: "https://geo.example/city.mmdb", passwordSecretRef: {name: credentials, key: password}}
  window:
    replicas: 2
    placement:
      priorityClassName: high
      spreadAcross: [rack]
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}]

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop-staging
resources: [../../base]
patches:
  - target: {kind: Project}
    patch: |
      - {op: add, path: /spec/kafka/partitions, value: 2}
  - target: {kind: TrackingConfig, name: web}
    patch: |
      - {op: replace, path: /spec/writeKey, value: shop-web-staging}
  # Makes every Destination a dry run, including those added later.
  - target: {kind: Destination}
    patch: |
      - {op: add, path: /spec/dryRun, value: true}

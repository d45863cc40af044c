apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: analytics
  namespace: flux-system
spec:
  interval: 1m
  url: https://git.example/analytics.git
  ref: {branch: main}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 10m
  # On a new cluster, the first attempt can fail because the CRDs are not installed yet.
  retryInterval: 1m
  sourceRef: {kind: GitRepository, name: analytics}
  path: shop/overlays/production
  prune: true
  # Footfall's status follows kstatus, which Flux reads, so this waits until every tag and segment is built.
  wait: true
  timeout: 30m

apiVersion: v1
kind: Namespace
metadata:
  name: footfall-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: footfall
  namespace: footfall-system
spec:
  interval: 1h
  # The registry to which you pushed the chart.
  url: oci://registry.example/charts/footfall
  ref: {tag: 0.1.0}
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: footfall
  namespace: footfall-system
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: footfall}
  values:
    image: {repository: registry.example/footfall}

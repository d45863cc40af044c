apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: footfall
  namespace: argocd
spec:
  project: default
  source:
    # The registry to which you pushed the chart. Argo CD expects an OCI registry without a scheme.
    repoURL: registry.example/charts
    chart: footfall
    targetRevision: 0.1.0
    helm:
      valuesObject:
        image: {repository: registry.example/footfall}
  destination: {server: "https://kubernetes.default.svc", namespace: footfall-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    managedNamespaceMetadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example/analytics.git
    targetRevision: main
    path: shop/overlays/production
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # On a new cluster, the first attempt can fail because the CRDs are not installed yet.
    syncOptions: [SkipDryRunOnMissingResource=true]
    retry: {limit: 10}

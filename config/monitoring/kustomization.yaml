# Scraping and alerts for the Prometheus operator, and a dashboard for Grafana's sidecar. See docs/operations/monitoring.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: footfall-system
resources: [podmonitor.yaml, alerts.yaml]
configMapGenerator:
  - name: footfall-dashboard
    files: [footfall.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}

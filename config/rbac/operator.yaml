apiVersion: v1
kind: ServiceAccount
metadata:
  name: footfall-operator
  namespace: footfall-system
  labels: {app.kubernetes.io/name: footfall}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-operator
  labels: {app.kubernetes.io/name: footfall}
rules:
  - apiGroups: [footfall.dev]
    resources: [projects, trackingconfigs, eventdefinitions, tagdefinitions, tagtemplates, segments, ceprules, destinations, insights, datasets]
    verbs: [get, list, watch]
  - apiGroups: [footfall.dev]
    resources: [projects/status, trackingconfigs/status, eventdefinitions/status, tagdefinitions/status, tagtemplates/status, segments/status, ceprules/status, destinations/status, insights/status, datasets/status]
    verbs: [update]
  # To manage the finalizer of a Project that has deletionPolicy: Delete.
  - apiGroups: [footfall.dev]
    resources: [projects, projects/finalizers]
    verbs: [patch, update]
  # The api worker's permissions. The operator must hold them to grant them.
  - apiGroups: [footfall.dev]
    resources: [projects/counts, projects/people, projects/events, projects/sends, projects/removals, projects/exports]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [configmaps, services, serviceaccounts]
    verbs: [get, list, watch, create, patch]
  # To check which revisions each ingest Pod serves, to read why a stage is stuck, and to wait for Pods to exit.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [namespaces, secrets]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: footfall-operator
  labels: {app.kubernetes.io/name: footfall}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: footfall-operator}
subjects:
  - {kind: ServiceAccount, name: footfall-operator, namespace: footfall-system}

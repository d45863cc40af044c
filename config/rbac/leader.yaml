apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: footfall-leader
  namespace: footfall-system
  labels: {app.kubernetes.io/name: footfall}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [footfall-operator]
    verbs: [get, update]
  # RBAC cannot restrict the create verb by resourceNames.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: footfall-leader
  namespace: footfall-system
  labels: {app.kubernetes.io/name: footfall}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: footfall-leader}
subjects:
  - {kind: ServiceAccount, name: footfall-operator, namespace: footfall-system}

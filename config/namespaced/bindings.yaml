# Repeat this RoleBinding for each watched namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: footfall-operator
  namespace: shop
  labels: {app.kubernetes.io/name: footfall}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: footfall-operator}
subjects:
  - {kind: ServiceAccount, name: footfall-operator, namespace: footfall-system}

# Installs the operator for a list of namespaces. Copy this directory, and list yours here and in bindings.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../default, bindings.yaml]
patches:
  - target: {kind: Deployment, name: footfall-operator}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --watch-namespaces=shop}
  - patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: footfall-operator}

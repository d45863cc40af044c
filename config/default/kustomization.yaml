# Installs the operator for the whole cluster. Use it as the base of an overlay that sets your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../crd, ../manager, ../rbac]
configurations: [images.yaml]

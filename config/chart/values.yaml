# The image of the operator, the workers and the build Jobs.
image:
  repository: footfall
  # Defaults to the chart's appVersion.
  tag: ""
  # Pins the image by digest, as sha256:....
  digest: ""
# Pull Secrets for the operator's Pod, as [{name: registry}]. Workers use the Project's spec.imagePullSecrets.
imagePullSecrets: []

# The namespaces that the operator watches. They must exist, and it gets no permissions in any other.
# Empty means the whole cluster.
watchNamespaces: []

# One replica is the leader, and the others are standbys.
replicas: 1
# Merged over the resources in base/manager/manager.yaml. GOMEMLIMIT is derived from limits.memory.
# A limits.cpu of 0 means no limit.
resources: {}

nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}

# Cluster-scoped objects: set both of these to false in a second release. The objects are upgraded with the chart, and
# are kept when it is uninstalled.
installCRDs: true
# The ClusterRoles footfall-viewer, footfall-analyst and footfall-admin.
installRoles: true

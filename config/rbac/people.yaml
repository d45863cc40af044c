# The ClusterRoles to bind users to in a Project's namespace. Each aggregates its own component roles and the next role
# in this file. Each precedes the roles that it aggregates, because the aggregation controller can recreate a role that
# is deleted just after one of its components.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-admin
  labels:
    app.kubernetes.io/name: footfall
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {footfall.dev/aggregate-to-admin: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-analyst
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-admin: "true"
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {footfall.dev/aggregate-to-analyst: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-viewer
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-analyst: "true"
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {footfall.dev/aggregate-to-viewer: "true"}
---
# These three component roles are also aggregated into the built-in roles view, edit and admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-viewer-objects
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-viewer: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [footfall.dev]
    resources: [projects, trackingconfigs, eventdefinitions, tagdefinitions, tagtemplates, segments, ceprules, destinations, insights, datasets]
    verbs: [get, list, watch]
  - apiGroups: [footfall.dev]
    resources: [projects/counts]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-analyst-objects
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-analyst: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [footfall.dev]
    resources: [eventdefinitions, tagdefinitions, segments, ceprules, insights, datasets]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [footfall.dev]
    resources: [projects/people]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-admin-objects
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  # For administrators only: a TagTemplate contains SQL, and each of the other kinds can refer to a Secret.
  - apiGroups: [footfall.dev]
    resources: [projects, tagtemplates, trackingconfigs, destinations]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [footfall.dev]
    resources: [projects/events, projects/sends, projects/removals]
    verbs: [create]
  - apiGroups: [footfall.dev]
    resources: [projects/exports]
    verbs: [get]
---
# These roles let the CLI reach the api worker. They are not aggregated into the built-in roles, because view must not
# gain port-forwarding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-viewer-cli
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-viewer: "true"
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [footfall-viewer]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-analyst-cli
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-analyst: "true"
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [footfall-analyst]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: footfall-admin-cli
  labels:
    app.kubernetes.io/name: footfall
    footfall.dev/aggregate-to-admin: "true"
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [footfall-admin]
    verbs: [create]

apiVersion: v1
kind: Namespace
metadata:
  name: footfall-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: footfall-operator
  namespace: footfall-system
  labels: {app.kubernetes.io/name: footfall, app.kubernetes.io/component: operator}
spec:
  # Only the replica that holds the Lease reconciles. Additional replicas are standbys.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: footfall, app.kubernetes.io/component: operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: footfall, app.kubernetes.io/component: operator}
    spec:
      serviceAccountName: footfall-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: footfall:dev
          args: [operator, --image=$(FOOTFALL_IMAGE), --leader-elect-as=$(POD_NAME)]
          env:
            - name: FOOTFALL_IMAGE
              value: footfall:dev
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            # Three quarters of limits.memory, so that Go collects garbage before the container is OOM-killed.
            - name: GOMEMLIMIT
              value: 384MiB
          ports:
            - {name: metrics, containerPort: 7481}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 3
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "2", memory: 512Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

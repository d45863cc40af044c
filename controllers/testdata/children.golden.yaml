apiVersion: v1
data:
  config.json: '{"name":"shop","uid":"project-uid","generation":3,"spec":{"timeZone":"Europe/London","kafka":{"brokers":["kafka:9092"],"tls":{"caSecretRef":{"name":"credentials","key":"ca"}},"sasl":{"mechanism":"PLAIN","username":"shop","passwordSecretRef":{"name":"credentials","key":"password"}},"partitions":12,"replicationFactor":3,"retention":"7d"},"clickhouse":{"addresses":["clickhouse:9000"],"secretRef":{"name":"credentials"}},"builds":{"at":"02:00","resources":{"limits":{"memory":"8Gi"}}},"deduplicationWindow":"48h","ingest":{"autoscaling":{"minReplicas":2,"maxReplicas":6,"targetCPUPercent":80},"ingress":{"host":"events.shop.example","className":"nginx","tlsSecretName":"events-tls","annotations":{"a":"b"}},"places":{"url":"https://geo.example/city.mmdb","passwordSecretRef":{"name":"credentials","key":"password"}}},"window":{"replicas":2,"placement":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[{"key":"disk","operator":"In","values":["ssd"]}]}]}},"spreadAcross":["rack"],"priorityClassName":"high"}},"placement":{"nodeSelector":{"pool":"data"},"tolerations":[{"key":"dedicated","operator":"Exists"}]},"imagePullSecrets":[{"name":"registry"}],"deletionPolicy":"Retain"}}'
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
    footfall.dev/config: Project
  name: footfall-project-shop
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-worker
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-worker
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-worker
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: footfall-worker
subjects:
- kind: ServiceAccount
  name: footfall-worker
  namespace: shop
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-viewer
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-viewer
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
rules:
- apiGroups:
  - footfall.dev
  resources:
  - projects/counts
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-viewer
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: footfall-viewer
subjects:
- kind: ServiceAccount
  name: footfall-viewer
  namespace: shop
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-analyst
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-analyst
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
rules:
- apiGroups:
  - footfall.dev
  resources:
  - projects/counts
  verbs:
  - get
- apiGroups:
  - footfall.dev
  resources:
  - projects/people
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-analyst
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: footfall-analyst
subjects:
- kind: ServiceAccount
  name: footfall-analyst
  namespace: shop
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-admin
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-admin
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
rules:
- apiGroups:
  - footfall.dev
  resources:
  - projects/counts
  verbs:
  - get
- apiGroups:
  - footfall.dev
  resources:
  - projects/people
  verbs:
  - get
- apiGroups:
  - footfall.dev
  resources:
  - projects/events
  verbs:
  - create
- apiGroups:
  - footfall.dev
  resources:
  - projects/sends
  verbs:
  - create
- apiGroups:
  - footfall.dev
  resources:
  - projects/removals
  verbs:
  - create
- apiGroups:
  - footfall.dev
  resources:
  - projects/exports
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: footfall
  name: footfall-admin
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: footfall-admin
subjects:
- kind: ServiceAccount
  name: footfall-admin
  namespace: shop
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: ingest
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-ingest
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: http
  selector:
    app.kubernetes.io/component: ingest
    app.kubernetes.io/name: footfall
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: ingest
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-ingest
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: ingest
      app.kubernetes.io/name: footfall
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: ingest
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-ingest
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: ingest
      app.kubernetes.io/name: footfall
  template:
    metadata:
      annotations:
        footfall.dev/revision: a1988c6ef026a01438c574571dc1ecd9
      labels:
        app.kubernetes.io/component: ingest
        app.kubernetes.io/name: footfall
    spec:
      containers:
      - args:
        - worker
        - ingest
        env:
        - name: GOMEMLIMIT
          value: 1152MiB
        - name: FOOTFALL_KAFKA_CA
          valueFrom:
            secretKeyRef:
              key: ca
              name: credentials
        - name: FOOTFALL_KAFKA_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        - name: FOOTFALL_PLACES_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        image: footfall:golden
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 3
        name: ingest
        ports:
        - containerPort: 7481
          name: metrics
          protocol: TCP
        - containerPort: 7480
          name: http
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          limits:
            cpu: "2"
            memory: 1536Mi
          requests:
            cpu: 500m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: data
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: footfall-worker
      tolerations:
      - key: dedicated
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: ingest
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: ingest
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  labels:
    app.kubernetes.io/component: ingest
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-ingest
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  maxReplicas: 6
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 80
        type: Utilization
    type: Resource
  minReplicas: 2
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: footfall-ingest
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: window
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-window
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: window
      app.kubernetes.io/name: footfall
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: window
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-window
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: window
      app.kubernetes.io/name: footfall
  template:
    metadata:
      annotations:
        footfall.dev/revision: 57b09449aa78a924ed47df495149972e
      labels:
        app.kubernetes.io/component: window
        app.kubernetes.io/name: footfall
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: disk
                operator: In
                values:
                - ssd
      containers:
      - args:
        - worker
        - window
        env:
        - name: GOMEMLIMIT
          value: 768MiB
        - name: FOOTFALL_CLICKHOUSE_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        - name: FOOTFALL_CLICKHOUSE_USERNAME
          valueFrom:
            secretKeyRef:
              key: username
              name: credentials
        - name: FOOTFALL_KAFKA_CA
          valueFrom:
            secretKeyRef:
              key: ca
              name: credentials
        - name: FOOTFALL_KAFKA_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        image: footfall:golden
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 3
        name: window
        ports:
        - containerPort: 7481
          name: metrics
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          limits:
            cpu: "2"
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: data
      priorityClassName: high
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: footfall-worker
      tolerations:
      - key: dedicated
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: window
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: rack
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-api
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: http
  selector:
    app.kubernetes.io/component: api
    app.kubernetes.io/name: footfall
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-api
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: api
      app.kubernetes.io/name: footfall
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-api
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: api
      app.kubernetes.io/name: footfall
  template:
    metadata:
      annotations:
        footfall.dev/revision: feabb7f8e3f5bc2f01ee45020698f631
      labels:
        app.kubernetes.io/component: api
        app.kubernetes.io/name: footfall
    spec:
      containers:
      - args:
        - worker
        - api
        env:
        - name: GOMEMLIMIT
          value: 1536MiB
        - name: FOOTFALL_CLICKHOUSE_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        - name: FOOTFALL_CLICKHOUSE_USERNAME
          valueFrom:
            secretKeyRef:
              key: username
              name: credentials
        - name: FOOTFALL_KAFKA_CA
          valueFrom:
            secretKeyRef:
              key: ca
              name: credentials
        - name: FOOTFALL_KAFKA_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        image: footfall:golden
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 3
        name: api
        ports:
        - containerPort: 7481
          name: metrics
          protocol: TCP
        - containerPort: 7480
          name: http
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          limits:
            cpu: "4"
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: data
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: footfall-worker
      tolerations:
      - key: dedicated
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: api
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: api
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: rules
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-rules
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: rules
      app.kubernetes.io/name: footfall
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: rules
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-rules
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: rules
      app.kubernetes.io/name: footfall
  template:
    metadata:
      annotations:
        footfall.dev/revision: feabb7f8e3f5bc2f01ee45020698f631
      labels:
        app.kubernetes.io/component: rules
        app.kubernetes.io/name: footfall
    spec:
      containers:
      - args:
        - worker
        - rules
        env:
        - name: GOMEMLIMIT
          value: 1536MiB
        - name: FOOTFALL_CLICKHOUSE_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        - name: FOOTFALL_CLICKHOUSE_USERNAME
          valueFrom:
            secretKeyRef:
              key: username
              name: credentials
        - name: FOOTFALL_KAFKA_CA
          valueFrom:
            secretKeyRef:
              key: ca
              name: credentials
        - name: FOOTFALL_KAFKA_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        image: footfall:golden
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 3
        name: rules
        ports:
        - containerPort: 7481
          name: metrics
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          limits:
            cpu: "2"
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: data
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: footfall-worker
      tolerations:
      - key: dedicated
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: rules
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: rules
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: dispatch
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-dispatch
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: dispatch
      app.kubernetes.io/name: footfall
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: dispatch
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-dispatch
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: dispatch
      app.kubernetes.io/name: footfall
  template:
    metadata:
      annotations:
        footfall.dev/revision: 9ec019e30df12b4e6fb827a38196fd4c
      labels:
        app.kubernetes.io/component: dispatch
        app.kubernetes.io/name: footfall
    spec:
      containers:
      - args:
        - worker
        - dispatch
        env:
        - name: GOMEMLIMIT
          value: 768MiB
        - name: FOOTFALL_CLICKHOUSE_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        - name: FOOTFALL_CLICKHOUSE_USERNAME
          valueFrom:
            secretKeyRef:
              key: username
              name: credentials
        - name: FOOTFALL_KAFKA_CA
          valueFrom:
            secretKeyRef:
              key: ca
              name: credentials
        - name: FOOTFALL_KAFKA_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        - name: FOOTFALL_SECRET_29a874f3d7a625468264a603c9ee510d
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
              optional: true
        image: footfall:golden
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 3
        name: dispatch
        ports:
        - containerPort: 7481
          name: metrics
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          limits:
            cpu: "2"
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: data
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: footfall-worker
      tolerations:
      - key: dedicated
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: dispatch
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: dispatch
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    a: b
  labels:
    app.kubernetes.io/component: ingest
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-ingest
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  ingressClassName: nginx
  rules:
  - host: events.shop.example
    http:
      paths:
      - backend:
          service:
            name: footfall-ingest
            port:
              name: http
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - events.shop.example
    secretName: events-tls
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    app.kubernetes.io/component: build
    app.kubernetes.io/managed-by: footfall
    app.kubernetes.io/name: footfall
  name: footfall-build-2026-06-01-00000000
  namespace: shop
  ownerReferences:
  - apiVersion: footfall.dev/v1alpha1
    controller: true
    kind: Project
    name: shop
    uid: project-uid
spec:
  backoffLimit: 2
  template:
    metadata:
      annotations:
        footfall.dev/revision: 788ef46d67191adc380c1ba942fb5fbf
      labels:
        app.kubernetes.io/component: build
        app.kubernetes.io/name: footfall
    spec:
      containers:
      - args:
        - worker
        - build
        - --slot
        - "2026-06-01"
        env:
        - name: GOMEMLIMIT
          value: 6144MiB
        - name: FOOTFALL_CLICKHOUSE_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        - name: FOOTFALL_CLICKHOUSE_USERNAME
          valueFrom:
            secretKeyRef:
              key: username
              name: credentials
        - name: FOOTFALL_KAFKA_CA
          valueFrom:
            secretKeyRef:
              key: ca
              name: credentials
        - name: FOOTFALL_KAFKA_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: credentials
        image: footfall:golden
        name: build
        resources:
          limits:
            cpu: "4"
            memory: 8Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: data
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: footfall-worker
      tolerations:
      - key: dedicated
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: build
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: build
            app.kubernetes.io/name: footfall
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway

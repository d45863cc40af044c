---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: projects.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: Project
    listKind: ProjectList
    plural: projects
    singular: project
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.database
      name: Database
      type: string
    - jsonPath: .status.lag
      name: Lag
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Project connects a namespace to Kafka and ClickHouse. A namespace has one Project, and every other Footfall object in
          the namespace belongs to it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: The desired state of the Project.
            properties:
              adopt:
                description: |-
                  Takes ownership of a database and a topic that belong to another namespace or cluster. Without it, such a Project
                  is Stalled. Defaults to false.
                type: boolean
              api:
                description: The api worker, which serves the CLI, the console and
                  your services.
                properties:
                  autoscaling:
                    description: Creates a HorizontalPodAutoscaler that scales on
                      CPU usage. Cannot be combined with `replicas`.
                    properties:
                      maxReplicas:
                        description: The maximum number of Pods. At least 1.
                        format: int32
                        minimum: 1
                        type: integer
                      minReplicas:
                        default: 1
                        description: The minimum number of Pods. At least 1. Defaults
                          to 1.
                        format: int32
                        minimum: 1
                        type: integer
                      targetCPUPercent:
                        default: 80
                        description: The target average CPU usage, as a percentage
                          of the CPU request. At least 1. Defaults to 80.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                    x-kubernetes-validations:
                    - message: minReplicas must not exceed maxReplicas
                      rule: self.minReplicas <= self.maxReplicas
                  placement:
                    description: The scheduling constraints of the Pods. Each field
                      that is set replaces the same field of spec.placement.
                    properties:
                      nodeAffinity:
                        description: The node affinity, as in a Pod's affinity.nodeAffinity.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The labels that a node must have, as in a Pod's
                          nodeSelector. At most 32 keys.
                        maxProperties: 32
                        type: object
                      priorityClassName:
                        description: The name of the Pods' PriorityClass. At most
                          253 characters.
                        maxLength: 253
                        type: string
                      spreadAcross:
                        description: |-
                          The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
                          kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
                        items:
                          maxLength: 317
                          type: string
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: set
                      tolerations:
                        description: The taints that the Pods tolerate, as in a Pod's
                          tolerations. At most 32 items.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  replicas:
                    description: |-
                      The number of Pods. If unset, the Deployment starts with 1 and the operator leaves the count to whatever scales
                      it. At least 0.
                    format: int32
                    minimum: 0
                    type: integer
                  resources:
                    description: The resource requests and limits of each Pod. A value
                      that is not set keeps its default.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The resource limits. A cpu of 0 means no limit, and memory must be at least 32Mi. The defaults are 2 CPUs (4 for
                          api and builds), and 1Gi for window and dispatch, 1536Mi for ingest, 2Gi for api and rules, and 4Gi for builds.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The requested resources. The defaults are 100m of CPU (500m with autoscaling), and 128Mi of memory for ingest and
                          dispatch or 256Mi for the others.
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give replicas or autoscaling, not both
                  rule: '!(has(self.replicas) && has(self.autoscaling))'
              builds:
                default: {}
                description: The schedule and the Pod settings of the Jobs that build
                  tags, segments, insights and datasets.
                properties:
                  at:
                    default: "02:00"
                    description: The time of the daily build, as HH:MM in the Project's
                      time zone. Defaults to "02:00".
                    maxLength: 5
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time of day, such as "02:00"
                      rule: self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                  placement:
                    description: The scheduling constraints of the Pods. Each field
                      that is set replaces the same field of spec.placement.
                    properties:
                      nodeAffinity:
                        description: The node affinity, as in a Pod's affinity.nodeAffinity.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The labels that a node must have, as in a Pod's
                          nodeSelector. At most 32 keys.
                        maxProperties: 32
                        type: object
                      priorityClassName:
                        description: The name of the Pods' PriorityClass. At most
                          253 characters.
                        maxLength: 253
                        type: string
                      spreadAcross:
                        description: |-
                          The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
                          kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
                        items:
                          maxLength: 317
                          type: string
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: set
                      tolerations:
                        description: The taints that the Pods tolerate, as in a Pod's
                          tolerations. At most 32 items.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  resources:
                    description: The resource requests and limits of each Pod. A value
                      that is not set keeps its default.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The resource limits. A cpu of 0 means no limit, and memory must be at least 32Mi. The defaults are 2 CPUs (4 for
                          api and builds), and 1Gi for window and dispatch, 1536Mi for ingest, 2Gi for api and rules, and 4Gi for builds.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The requested resources. The defaults are 100m of CPU (500m with autoscaling), and 128Mi of memory for ingest and
                          dispatch or 256Mi for the others.
                        type: object
                    type: object
                  snapshotDays:
                    default: 7
                    description: |-
                      The number of days before today for which each day's last build is kept and can be queried in SQL. Each snapshot
                      uses about as much storage as the current build. From 0 to 400. Defaults to 7.
                    format: int32
                    maximum: 400
                    minimum: 0
                    type: integer
                type: object
              clickhouse:
                description: The ClickHouse server or cluster that stores events,
                  tags and segments.
                properties:
                  addresses:
                    description: |-
                      The addresses of the native protocol, as host:port. They are tried in order. From 1 to 32 items, each of at most
                      260 characters.
                    items:
                      maxLength: 260
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                  cluster:
                    description: |-
                      The name of a cluster in the server's remote_servers. Events are distributed over its shards, and tables are
                      replicated if it has replicas. The addresses may then refer to any of its servers. Immutable. By default, one
                      server is used. At most 100 characters.
                    maxLength: 100
                    pattern: ^[A-Za-z0-9_-]+$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed
                      rule: self == oldSelf
                  database:
                    description: |-
                      The name of the database, which must be empty or created by Footfall. Immutable. Defaults to footfall_NAMESPACE,
                      with each hyphen replaced by an underscore. At most 100 characters.
                    maxLength: 100
                    pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed
                      rule: self == oldSelf
                  secretRef:
                    description: A Secret with the keys username and password. Without
                      it, Footfall logs in as the user default with no password.
                    properties:
                      name:
                        description: The name of a Secret in the same namespace. At
                          most 253 characters.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  tls:
                    description: |-
                      Enables TLS and verifies the server's certificate. Use {} if a public authority signed it. By default,
                      connections are not encrypted.
                    properties:
                      caSecretRef:
                        description: The Secret key that holds the certificate authorities
                          to trust, in PEM. Defaults to the public authorities.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      certSecretRef:
                        description: |-
                          The Secret key that holds the client certificate followed by any intermediate certificates, in PEM. Requires
                          keySecretRef.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      keySecretRef:
                        description: The Secret key that holds the client certificate's
                          unencrypted private key, in PEM. Requires certSecretRef.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: certSecretRef and keySecretRef go together
                      rule: has(self.certSecretRef) == has(self.keySecretRef)
                required:
                - addresses
                type: object
                x-kubernetes-validations:
                - message: database cannot be changed
                  rule: has(self.database) == has(oldSelf.database)
                - message: cluster cannot be changed
                  rule: has(self.cluster) == has(oldSelf.cluster)
              deduplicationWindow:
                default: 48h
                description: |-
                  How long after an event a duplicate of it (same source, message id and sender) is dropped. Changing it restarts
                  the window workers. Defaults to 48h.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a whole number of up to nine digits and one of
                    s, m, h and d, such as 30d
                  rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
              deletionPolicy:
                default: Retain
                description: |-
                  What happens to the data when the Project or its namespace is deleted. Retain keeps it; Delete drops the database
                  and the topic. Defaults to Retain.
                enum:
                - Retain
                - Delete
                type: string
              dispatch:
                description: The dispatch worker, which delivers messages. It is deployed
                  only while a Destination exists.
                properties:
                  allowPrivate:
                    description: |-
                      The loopback, link-local and private targets that webhooks and email may connect to: IP addresses, CIDR ranges
                      such as 10.2.0.0/16, and host names such as crm.sales.svc. By default, none. At most 128 items, each of at most
                      253 characters.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 128
                    type: array
                  autoscaling:
                    description: Creates a HorizontalPodAutoscaler that scales on
                      CPU usage. Cannot be combined with `replicas`.
                    properties:
                      maxReplicas:
                        description: The maximum number of Pods. At least 1.
                        format: int32
                        minimum: 1
                        type: integer
                      minReplicas:
                        default: 1
                        description: The minimum number of Pods. At least 1. Defaults
                          to 1.
                        format: int32
                        minimum: 1
                        type: integer
                      targetCPUPercent:
                        default: 80
                        description: The target average CPU usage, as a percentage
                          of the CPU request. At least 1. Defaults to 80.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                    x-kubernetes-validations:
                    - message: minReplicas must not exceed maxReplicas
                      rule: self.minReplicas <= self.maxReplicas
                  placement:
                    description: The scheduling constraints of the Pods. Each field
                      that is set replaces the same field of spec.placement.
                    properties:
                      nodeAffinity:
                        description: The node affinity, as in a Pod's affinity.nodeAffinity.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The labels that a node must have, as in a Pod's
                          nodeSelector. At most 32 keys.
                        maxProperties: 32
                        type: object
                      priorityClassName:
                        description: The name of the Pods' PriorityClass. At most
                          253 characters.
                        maxLength: 253
                        type: string
                      spreadAcross:
                        description: |-
                          The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
                          kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
                        items:
                          maxLength: 317
                          type: string
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: set
                      tolerations:
                        description: The taints that the Pods tolerate, as in a Pod's
                          tolerations. At most 32 items.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  replicas:
                    description: |-
                      The number of Pods. If unset, the Deployment starts with 1 and the operator leaves the count to whatever scales
                      it. At least 0.
                    format: int32
                    minimum: 0
                    type: integer
                  resources:
                    description: The resource requests and limits of each Pod. A value
                      that is not set keeps its default.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The resource limits. A cpu of 0 means no limit, and memory must be at least 32Mi. The defaults are 2 CPUs (4 for
                          api and builds), and 1Gi for window and dispatch, 1536Mi for ingest, 2Gi for api and rules, and 4Gi for builds.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The requested resources. The defaults are 100m of CPU (500m with autoscaling), and 128Mi of memory for ingest and
                          dispatch or 256Mi for the others.
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give replicas or autoscaling, not both
                  rule: '!(has(self.replicas) && has(self.autoscaling))'
              identifiers:
                description: |-
                  Additional types of id, besides anonymousId and userId, that link events to one person. Only trusted sources can
                  send them, as context.externalIds. At most 32 items.
                items:
                  description: Identifier declares a type of id that links events
                    to one person.
                  properties:
                    type:
                      description: |-
                        The name of the type, such as phone: a letter followed by up to 63 letters, digits, underscores and hyphens. The
                        names user and anonymous are reserved.
                      maxLength: 64
                      pattern: ^[A-Za-z][A-Za-z0-9_-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: user is the type of userId
                        rule: self != 'user'
                      - message: anonymous is the type of anonymousId
                        rule: self != 'anonymous'
                    unique:
                      description: |-
                        Whether a person can have at most one id of this type. A merge that would give a person two is rejected. Defaults
                        to false.
                      type: boolean
                  required:
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              imagePullSecrets:
                description: The Secrets, in this namespace, with which the Project's
                  Pods pull their image. At most 16 items.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              ingest:
                description: The ingest worker, which receives events from clients
                  and writes them to Kafka.
                properties:
                  autoscaling:
                    description: Creates a HorizontalPodAutoscaler that scales on
                      CPU usage. Cannot be combined with `replicas`.
                    properties:
                      maxReplicas:
                        description: The maximum number of Pods. At least 1.
                        format: int32
                        minimum: 1
                        type: integer
                      minReplicas:
                        default: 1
                        description: The minimum number of Pods. At least 1. Defaults
                          to 1.
                        format: int32
                        minimum: 1
                        type: integer
                      targetCPUPercent:
                        default: 80
                        description: The target average CPU usage, as a percentage
                          of the CPU request. At least 1. Defaults to 80.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                    x-kubernetes-validations:
                    - message: minReplicas must not exceed maxReplicas
                      rule: self.minReplicas <= self.maxReplicas
                  ingress:
                    description: Creates an Ingress for the ingest Service. By default,
                      there is none.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set on the Ingress, for example
                          for cert-manager or a load balancer. At most 64 keys.
                        maxProperties: 64
                        type: object
                      className:
                        description: The name of the IngressClass. Defaults to the
                          cluster's default class. At most 253 characters.
                        maxLength: 253
                        type: string
                      host:
                        description: The host name, such as events.shop.example. All
                          of its paths are routed to the worker. At most 253 characters.
                        maxLength: 253
                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      tlsSecretName:
                        description: |-
                          The name of the Secret that holds the host's TLS certificate. By default, the Ingress has no TLS section. At most
                          253 characters.
                        maxLength: 253
                        type: string
                    required:
                    - host
                    type: object
                  placement:
                    description: The scheduling constraints of the Pods. Each field
                      that is set replaces the same field of spec.placement.
                    properties:
                      nodeAffinity:
                        description: The node affinity, as in a Pod's affinity.nodeAffinity.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The labels that a node must have, as in a Pod's
                          nodeSelector. At most 32 keys.
                        maxProperties: 32
                        type: object
                      priorityClassName:
                        description: The name of the Pods' PriorityClass. At most
                          253 characters.
                        maxLength: 253
                        type: string
                      spreadAcross:
                        description: |-
                          The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
                          kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
                        items:
                          maxLength: 317
                          type: string
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: set
                      tolerations:
                        description: The taints that the Pods tolerate, as in a Pod's
                          tolerations. At most 32 items.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  places:
                    description: |-
                      A GeoIP database with which ingest adds a location to each event, from the client's IP address. By default, no
                      location is added.
                    properties:
                      passwordSecretRef:
                        description: The Secret key that holds the password for HTTP
                          Basic authentication. For MaxMind, this is the licence key.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      url:
                        description: |-
                          The http or https URL of a .mmdb, .mmdb.gz or .tar.gz file of up to 256 MiB uncompressed. It must not contain
                          credentials. At most 2048 characters.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      usernameSecretRef:
                        description: The Secret key that holds the user name for HTTP
                          Basic authentication. For MaxMind, this is the account ID.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - url
                    type: object
                  replicas:
                    description: |-
                      The number of Pods. If unset, the Deployment starts with 1 and the operator leaves the count to whatever scales
                      it. At least 0.
                    format: int32
                    minimum: 0
                    type: integer
                  resources:
                    description: The resource requests and limits of each Pod. A value
                      that is not set keeps its default.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The resource limits. A cpu of 0 means no limit, and memory must be at least 32Mi. The defaults are 2 CPUs (4 for
                          api and builds), and 1Gi for window and dispatch, 1536Mi for ingest, 2Gi for api and rules, and 4Gi for builds.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The requested resources. The defaults are 100m of CPU (500m with autoscaling), and 128Mi of memory for ingest and
                          dispatch or 256Mi for the others.
                        type: object
                    type: object
                  trustedProxies:
                    description: |-
                      The CIDR ranges of your load balancers and proxies. The X-Forwarded-For header is used only from these addresses.
                      By default, none. At most 256 items, each of at most 64 characters.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                type: object
                x-kubernetes-validations:
                - message: give replicas or autoscaling, not both
                  rule: '!(has(self.replicas) && has(self.autoscaling))'
              kafka:
                description: The Kafka cluster that buffers events between ingest
                  and ClickHouse.
                properties:
                  brokers:
                    description: The bootstrap brokers, as host:port. From 1 to 32
                      items, each of at most 260 characters.
                    items:
                      maxLength: 260
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                  manageTopics:
                    description: |-
                      Whether the operator creates and configures the topic. If false, the operator waits for the topic to exist, and
                      replicationFactor and retention have no effect. Defaults to true.
                    type: boolean
                  partitions:
                    default: 12
                    description: |-
                      The number of partitions of the topic, which is also the maximum useful number of window Pods. Immutable. From 1
                      to 128. Defaults to 12.
                    format: int32
                    maximum: 128
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: cannot be changed
                      rule: self == oldSelf
                  replicationFactor:
                    description: |-
                      The number of replicas of each partition, used when the topic is created. Defaults to 3, or to the number of
                      brokers if there are fewer. From 1 to 16.
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  retention:
                    default: 7d
                    description: How long Kafka keeps events. This is the longest
                      ClickHouse outage that loses no events. Defaults to 7d.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                  sasl:
                    description: Enables SASL authentication with a user name and
                      a password. By default, there is no login.
                    properties:
                      mechanism:
                        description: |-
                          The SASL mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. PLAIN sends the password itself, so use it only with
                          tls.
                        enum:
                        - PLAIN
                        - SCRAM-SHA-256
                        - SCRAM-SHA-512
                        type: string
                      passwordSecretRef:
                        description: The Secret key that holds the password.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      username:
                        description: The user name. At most 256 characters.
                        maxLength: 256
                        minLength: 1
                        type: string
                      usernameSecretRef:
                        description: The Secret key that holds the user name, as an
                          alternative to `username`.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - mechanism
                    - passwordSecretRef
                    type: object
                    x-kubernetes-validations:
                    - message: needs exactly one of username and usernameSecretRef
                      rule: has(self.username) != has(self.usernameSecretRef)
                  tls:
                    description: |-
                      Enables TLS and verifies the brokers' certificates. Use {} if a public authority signed them. By default,
                      connections are not encrypted.
                    properties:
                      caSecretRef:
                        description: The Secret key that holds the certificate authorities
                          to trust, in PEM. Defaults to the public authorities.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      certSecretRef:
                        description: |-
                          The Secret key that holds the client certificate followed by any intermediate certificates, in PEM. Requires
                          keySecretRef.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      keySecretRef:
                        description: The Secret key that holds the client certificate's
                          unencrypted private key, in PEM. Requires certSecretRef.
                        properties:
                          key:
                            description: The key in the Secret's data. At most 253
                              characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The name of a Secret in the same namespace.
                              At most 253 characters.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: certSecretRef and keySecretRef go together
                      rule: has(self.certSecretRef) == has(self.keySecretRef)
                  topicPrefix:
                    description: |-
                      The prefix of the names of topics and consumer groups. Immutable. Defaults to footfall.NAMESPACE. At most 200
                      characters.
                    maxLength: 200
                    pattern: ^[A-Za-z0-9._-]+$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed
                      rule: self == oldSelf
                required:
                - brokers
                type: object
                x-kubernetes-validations:
                - message: topicPrefix cannot be changed
                  rule: has(self.topicPrefix) == has(oldSelf.topicPrefix)
              optOutTraits:
                description: |-
                  The keys of the traits that record an opt-out. For these, true counts from any source, and only a later value from
                  a trusted source replaces it. At most 32 items, each of at most 256 characters. Defaults to [unsubscribed].
                items:
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              placement:
                description: |-
                  The default scheduling constraints of all the Project's Pods. Each worker's own placement overrides them field by
                  field.
                properties:
                  nodeAffinity:
                    description: The node affinity, as in a Pod's affinity.nodeAffinity.
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          The scheduler will prefer to schedule pods to nodes that satisfy
                          the affinity expressions specified by this field, but it may choose
                          a node that violates one or more of the expressions. The node that is
                          most preferred is the one with the greatest sum of weights, i.e.
                          for each node that meets all of the scheduling requirements (resource
                          request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding
                          "weight" to the sum if the node matches the corresponding matchExpressions; the
                          node(s) with the highest sum are the most preferred.
                        items:
                          description: |-
                            An empty preferred scheduling term matches all objects with implicit weight 0
                            (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                          properties:
                            preference:
                              description: A node selector term, associated with the
                                corresponding weight.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            weight:
                              description: Weight associated with matching the corresponding
                                nodeSelectorTerm, in the range 1-100.
                              format: int32
                              type: integer
                          required:
                          - preference
                          - weight
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          If the affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node.
                          If the affinity requirements specified by this field cease to be met
                          at some point during pod execution (e.g. due to an update), the system
                          may or may not try to eventually evict the pod from its node.
                        properties:
                          nodeSelectorTerms:
                            description: Required. A list of node selector terms.
                              The terms are ORed.
                            items:
                              description: |-
                                A null or empty node selector term matches no objects. The requirements of
                                them are ANDed.
                                The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The labels that a node must have, as in a Pod's nodeSelector.
                      At most 32 keys.
                    maxProperties: 32
                    type: object
                  priorityClassName:
                    description: The name of the Pods' PriorityClass. At most 253
                      characters.
                    maxLength: 253
                    type: string
                  spreadAcross:
                    description: |-
                      The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
                      kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
                    items:
                      maxLength: 317
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                  tolerations:
                    description: The taints that the Pods tolerate, as in a Pod's
                      tolerations. At most 32 items.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    maxItems: 32
                    type: array
                type: object
              retention:
                description: |-
                  The number of whole days before today for which events are kept, such as 400d. By default, events are kept
                  forever. Setting or shortening it deletes nothing until the Project has the footfall.dev/acknowledge-retention
                  annotation that its status asks for.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a whole number of days, such as 400d
                  rule: self.matches('^[1-9][0-9]{0,8}d$')
              rules:
                description: |-
                  The rules worker, which runs CEPRules, live tags and segments, and triggers. It is deployed only while one of
                  those exists.
                properties:
                  autoscaling:
                    description: Creates a HorizontalPodAutoscaler that scales on
                      CPU usage. Cannot be combined with `replicas`.
                    properties:
                      maxReplicas:
                        description: The maximum number of Pods. At least 1.
                        format: int32
                        minimum: 1
                        type: integer
                      minReplicas:
                        default: 1
                        description: The minimum number of Pods. At least 1. Defaults
                          to 1.
                        format: int32
                        minimum: 1
                        type: integer
                      targetCPUPercent:
                        default: 80
                        description: The target average CPU usage, as a percentage
                          of the CPU request. At least 1. Defaults to 80.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                    x-kubernetes-validations:
                    - message: minReplicas must not exceed maxReplicas
                      rule: self.minReplicas <= self.maxReplicas
                  placement:
                    description: The scheduling constraints of the Pods. Each field
                      that is set replaces the same field of spec.placement.
                    properties:
                      nodeAffinity:
                        description: The node affinity, as in a Pod's affinity.nodeAffinity.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The labels that a node must have, as in a Pod's
                          nodeSelector. At most 32 keys.
                        maxProperties: 32
                        type: object
                      priorityClassName:
                        description: The name of the Pods' PriorityClass. At most
                          253 characters.
                        maxLength: 253
                        type: string
                      spreadAcross:
                        description: |-
                          The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
                          kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
                        items:
                          maxLength: 317
                          type: string
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: set
                      tolerations:
                        description: The taints that the Pods tolerate, as in a Pod's
                          tolerations. At most 32 items.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  replicas:
                    description: |-
                      The number of Pods. If unset, the Deployment starts with 1 and the operator leaves the count to whatever scales
                      it. At least 0.
                    format: int32
                    minimum: 0
                    type: integer
                  resources:
                    description: The resource requests and limits of each Pod. A value
                      that is not set keeps its default.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The resource limits. A cpu of 0 means no limit, and memory must be at least 32Mi. The defaults are 2 CPUs (4 for
                          api and builds), and 1Gi for window and dispatch, 1536Mi for ingest, 2Gi for api and rules, and 4Gi for builds.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The requested resources. The defaults are 100m of CPU (500m with autoscaling), and 128Mi of memory for ingest and
                          dispatch or 256Mi for the others.
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give replicas or autoscaling, not both
                  rule: '!(has(self.replicas) && has(self.autoscaling))'
              suspend:
                description: Stops builds and the window worker. Ingest keeps accepting
                  events, which wait in Kafka. Defaults to false.
                type: boolean
              timeZone:
                default: UTC
                description: |-
                  The IANA time zone that defines calendar days and the build schedule, such as Europe/London. Immutable. At most
                  64 characters. Defaults to UTC.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              trustedOnly:
                description: The events and traits that are rejected when sent with
                  a public write key. By default, none.
                properties:
                  events:
                    description: |-
                      The names of the events that are rejected when sent with a public write key. At most 500 items, each of at most
                      256 characters.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 500
                    type: array
                  traits:
                    description: |-
                      The keys of the traits that are dropped when sent with a public write key. The rest of the event is stored. At
                      most 500 items, each of at most 256 characters.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 500
                    type: array
                type: object
              window:
                description: The window worker, which reads events from Kafka, removes
                  duplicates and stores them in ClickHouse.
                properties:
                  autoscaling:
                    description: Creates a HorizontalPodAutoscaler that scales on
                      CPU usage. Cannot be combined with `replicas`.
                    properties:
                      maxReplicas:
                        description: The maximum number of Pods. At least 1.
                        format: int32
                        minimum: 1
                        type: integer
                      minReplicas:
                        default: 1
                        description: The minimum number of Pods. At least 1. Defaults
                          to 1.
                        format: int32
                        minimum: 1
                        type: integer
                      targetCPUPercent:
                        default: 80
                        description: The target average CPU usage, as a percentage
                          of the CPU request. At least 1. Defaults to 80.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                    x-kubernetes-validations:
                    - message: minReplicas must not exceed maxReplicas
                      rule: self.minReplicas <= self.maxReplicas
                  placement:
                    description: The scheduling constraints of the Pods. Each field
                      that is set replaces the same field of spec.placement.
                    properties:
                      nodeAffinity:
                        description: The node affinity, as in a Pod's affinity.nodeAffinity.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The labels that a node must have, as in a Pod's
                          nodeSelector. At most 32 keys.
                        maxProperties: 32
                        type: object
                      priorityClassName:
                        description: The name of the Pods' PriorityClass. At most
                          253 characters.
                        maxLength: 253
                        type: string
                      spreadAcross:
                        description: |-
                          The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
                          kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
                        items:
                          maxLength: 317
                          type: string
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: set
                      tolerations:
                        description: The taints that the Pods tolerate, as in a Pod's
                          tolerations. At most 32 items.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  replicas:
                    description: |-
                      The number of Pods. If unset, the Deployment starts with 1 and the operator leaves the count to whatever scales
                      it. At least 0.
                    format: int32
                    minimum: 0
                    type: integer
                  resources:
                    description: The resource requests and limits of each Pod. A value
                      that is not set keeps its default.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The resource limits. A cpu of 0 means no limit, and memory must be at least 32Mi. The defaults are 2 CPUs (4 for
                          api and builds), and 1Gi for window and dispatch, 1536Mi for ingest, 2Gi for api and rules, and 4Gi for builds.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          The requested resources. The defaults are 100m of CPU (500m with autoscaling), and 128Mi of memory for ingest and
                          dispatch or 256Mi for the others.
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give replicas or autoscaling, not both
                  rule: '!(has(self.replicas) && has(self.autoscaling))'
            required:
            - clickhouse
            - kafka
            type: object
          status:
            default: {}
            description: The observed state of the Project, which the operator writes.
            properties:
              conditions:
                description: |-
                  The object's conditions. Ready, Reconciling and Stalled follow kstatus. Suspended is present while the object is
                  suspended, and Fresh reports whether the last daily build of a built object succeeded.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              database:
                description: The name of the ClickHouse database.
                type: string
              endpoints:
                description: The in-cluster URLs of the Project's Services.
                properties:
                  api:
                    description: The URL of the api worker.
                    type: string
                  ingest:
                    description: The URL to which clients send events.
                    type: string
                type: object
              lag:
                description: |-
                  The number of Kafka records that are accepted but not yet stored in ClickHouse, or 0 while the sink stage is
                  UpToDate. A record holds one or more events. During a backlog, it is updated only when it has doubled.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              retention:
                description: The retention period in effect. Absent while events are
                  kept forever.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a whole number of days, such as 400d
                  rule: self.matches('^[1-9][0-9]{0,8}d$')
              stages:
                description: The state of each processing stage, in the order in which
                  events pass through them.
                items:
                  description: StageStatus reports the progress of one of a Project's
                    processing stages.
                  properties:
                    checkpoint:
                      description: The position at which a Stuck stage has stopped,
                        such as a partition and an offset.
                      type: string
                    lagSeconds:
                      description: |-
                        How long the oldest unfinished work has waited, or 0 while the stage is UpToDate. During a backlog, it is updated
                        only when it has doubled.
                      format: int64
                      type: integer
                    lastError:
                      description: The most recent error since the stage was last
                        UpToDate, without the values that it quoted.
                      type: string
                    name:
                      description: 'The stage: sink, resolver, rules, live, dispatch,
                        build or deletion.'
                      type: string
                    state:
                      description: |-
                        UpToDate; Behind, from a lag of a minute until it is under 30 seconds; or Stuck, after two minutes with work
                        waiting and no progress.
                      type: string
                    stuckSince:
                      description: When a Stuck stage last made progress.
                      format: date-time
                      type: string
                  required:
                  - lagSeconds
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              storesReached:
                description: Whether Kafka and ClickHouse have ever both responded.
                  Until then, the operator creates nothing in either.
                type: boolean
              workers:
                additionalProperties:
                  type: string
                description: For each worker, the number of ready Pods out of the
                  desired number, such as 2/3.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

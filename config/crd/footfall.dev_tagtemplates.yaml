---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: tagtemplates.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: TagTemplate
    listKind: TagTemplateList
    plural: tagtemplates
    singular: tagtemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.parameters
      name: Parameters
      type: string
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
          TagTemplate is parameterized SQL from which tags are built. No other kind contains SQL, so RBAC can restrict SQL to
          administrators.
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
            description: The desired state of the TagTemplate.
            properties:
              limits:
                description: The time and memory limits of one execution of the SQL.
                properties:
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The maximum ClickHouse memory, as a Kubernetes quantity.
                      Defaults to 4Gi.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  time:
                    description: The maximum execution time, up to 6h. Defaults to
                      10m.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                type: object
              parameters:
                description: |-
                  The parameters that a TagDefinition can set. The SQL refers to each as {name:Type}, with a ClickHouse type. At
                  most 32 items.
                items:
                  description: Parameter declares a parameter of a TagTemplate.
                  properties:
                    default:
                      description: The value for a tag that sets none, as a quoted
                        string. Without a default, every tag must set the parameter.
                      maxLength: 4096
                      type: string
                    name:
                      description: |-
                        The name by which the SQL refers to the parameter: a letter followed by letters, digits and underscores. At most
                        64 characters.
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: must be a letter, and then letters, digits and underscores
                        rule: self.matches('^[A-Za-z][A-Za-z0-9_]*$')
                    type:
                      description: 'The type of the value: String, Integer, Number,
                        Boolean or Date.'
                      enum:
                      - String
                      - Integer
                      - Number
                      - Boolean
                      - Date
                      type: string
                  required:
                  - name
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              sql:
                description: |-
                  One SELECT statement that returns the column `value` and either `person` or `user_id`. The parameter {asOf:Date}
                  is the day that the tag is built for. At most 65536 characters.
                maxLength: 65536
                minLength: 1
                type: string
              waitFor:
                description: |-
                  Tables that must contain the last whole day before the SQL runs: yesterday, or the tag's asOf day. Until then,
                  the tag reports WaitingForData. At most 16 items.
                items:
                  description: DailyTable is a ClickHouse table that an external process
                    loads one day at a time.
                  properties:
                    column:
                      description: |-
                        The table's date or time column. A day counts as loaded once the table has a row for that day or a later one. At
                        most 256 characters.
                      maxLength: 256
                      minLength: 1
                      type: string
                    table:
                      description: The name of the table, as DATABASE.TABLE. At most
                        256 characters.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - column
                  - table
                  type: object
                maxItems: 16
                type: array
            required:
            - sql
            type: object
          status:
            default: {}
            description: The observed state of the TagTemplate, which the operator
              writes.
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
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              parameters:
                description: The parameters with their types and defaults, such as
                  days:Integer=30.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

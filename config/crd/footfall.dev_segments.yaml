---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: segments.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: Segment
    listKind: SegmentList
    plural: segments
    singular: segment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.members
      name: Members
      type: integer
    - jsonPath: .status.entered
      name: Entered
      priority: 1
      type: integer
    - jsonPath: .status.exited
      name: Exited
      priority: 1
      type: integer
    - jsonPath: .status.builtFor
      name: Built For
      type: string
    - jsonPath: .status.conditions[?(@.type=="Fresh")].status
      name: Fresh
      type: string
    - jsonPath: .status.dependsOn
      name: Depends On
      priority: 1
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
        description: Segment is the set of people who meet a condition. It is rebuilt
          daily.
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
            description: The desired state of the Segment.
            properties:
              asOf:
                description: |-
                  Evaluates the segment as of the end of this day, such as "2026-12-31", and ignores later events. Defaults to the
                  time of each build.
                maxLength: 32
                type: string
              match:
                description: |-
                  The condition that a person must meet to be a member, such as tag('tier') == 'high' && !did('Order Completed',
                  '30d'). In YAML, quote an expression that starts with !.
                maxLength: 8192
                type: string
                x-kubernetes-validations:
                - message: is empty; quote an expression that starts with !, or YAML
                    drops it
                  rule: size(self) > 0
              onEnter:
                description: |-
                  The messages to send when a person becomes a member. First builds, edits, imports and uploads send nothing. At
                  most 8 items.
                items:
                  description: Trigger sends a message to a Destination for each person
                    who enters, or exits, a segment.
                  properties:
                    cap:
                      description: Limits how often this trigger fires for one person.
                        By default, there is no limit.
                      properties:
                        per:
                          description: The length of the sliding period, such as 7d.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: must be a whole number of up to nine digits and
                              one of s, m, h and d, such as 30d
                            rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                        times:
                          description: The maximum number of firings or messages for
                            one person in any period of length `per`. From 1 to 1000.
                          format: int32
                          maximum: 1000
                          minimum: 1
                          type: integer
                      required:
                      - per
                      - times
                      type: object
                    destination:
                      description: The name of a Destination in the same namespace.
                        At most 253 characters.
                      maxLength: 253
                      minLength: 1
                      type: string
                    holdoutPercent:
                      description: |-
                        The percentage of people, chosen deterministically, for whom the trigger is recorded but no message is sent.
                        Defaults to 0. From 0 to 100.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    payload:
                      additionalProperties:
                        description: Expression is a condition or a value in Footfall's
                          subset of CEL, of at most 8192 characters.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: is empty; quote an expression that starts with
                            !, or YAML drops it
                          rule: size(self) > 0
                      description: |-
                        The message's payload, as an expression about the person for each key, such as {tier: "tag('tier')"}. A missing
                        value is null. At most 32 keys.
                      maxProperties: 32
                      type: object
                  required:
                  - destination
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              onExit:
                description: |-
                  The messages to send when a person stops being a member. First builds, edits, imports and uploads send nothing.
                  At most 8 items.
                items:
                  description: Trigger sends a message to a Destination for each person
                    who enters, or exits, a segment.
                  properties:
                    cap:
                      description: Limits how often this trigger fires for one person.
                        By default, there is no limit.
                      properties:
                        per:
                          description: The length of the sliding period, such as 7d.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: must be a whole number of up to nine digits and
                              one of s, m, h and d, such as 30d
                            rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                        times:
                          description: The maximum number of firings or messages for
                            one person in any period of length `per`. From 1 to 1000.
                          format: int32
                          maximum: 1000
                          minimum: 1
                          type: integer
                      required:
                      - per
                      - times
                      type: object
                    destination:
                      description: The name of a Destination in the same namespace.
                        At most 253 characters.
                      maxLength: 253
                      minLength: 1
                      type: string
                    holdoutPercent:
                      description: |-
                        The percentage of people, chosen deterministically, for whom the trigger is recorded but no message is sent.
                        Defaults to 0. From 0 to 100.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    payload:
                      additionalProperties:
                        description: Expression is a condition or a value in Footfall's
                          subset of CEL, of at most 8192 characters.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: is empty; quote an expression that starts with
                            !, or YAML drops it
                          rule: size(self) > 0
                      description: |-
                        The message's payload, as an expression about the person for each key, such as {tier: "tag('tier')"}. A missing
                        value is null. At most 32 keys.
                      maxProperties: 32
                      type: object
                  required:
                  - destination
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              refresh:
                description: |-
                  Daily updates membership at each build. Live also updates it within seconds of a person's events, and cannot be
                  combined with `asOf`. Defaults to Daily.
                enum:
                - Daily
                - Live
                type: string
              suspend:
                description: Stops building the segment, which keeps its last build.
                  Defaults to false.
                type: boolean
            required:
            - match
            type: object
          status:
            default: {}
            description: The observed state of the Segment, which the operator writes.
            properties:
              builtAt:
                description: When the build ran.
                format: date-time
                type: string
              builtFor:
                description: 'The day that the build describes: spec.asOf if it is
                  set, or else the day on which the build ran.'
                maxLength: 32
                type: string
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
              dependsOn:
                description: The objects that this object is built from, as tag/NAME,
                  segment/NAME, tagtemplate/NAME and eventdefinition/NAME.
                items:
                  type: string
                type: array
              entered:
                description: |-
                  The number of members who were not members in the previous build. A member whose id changed through a login is
                  not counted.
                format: int64
                type: integer
              exited:
                description: The number of people who were members in the previous
                  build and are not in this one.
                format: int64
                type: integer
              handledRequests:
                description: |-
                  The values of the footfall.dev/build-request annotations that the last build handled, whether or not it
                  succeeded.
                items:
                  type: string
                type: array
              members:
                description: The number of members. For a live segment, the count
                  is a few seconds old.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              warnings:
                description: Reasons to doubt the figures, such as an event, a property
                  or a trait that has never been seen.
                items:
                  description: Warning is a reason to doubt an object's figures. It
                    does not affect the object's conditions.
                  properties:
                    message:
                      description: The warning as text. For an unknown name, it suggests
                        the nearest name that at least 10 people have.
                      type: string
                    reason:
                      description: 'The type of warning: UnknownEvent, UnknownProperty,
                        UnknownTrait or PeopleSetAside.'
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

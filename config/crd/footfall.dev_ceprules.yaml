---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: ceprules.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: CEPRule
    listKind: CEPRuleList
    plural: ceprules
    shortNames:
    - rule
    - rules
    singular: ceprule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.runOn
      name: Runs On
      type: string
    - jsonPath: .status.matches
      name: Matches
      type: integer
    - jsonPath: .status.fired
      name: Fired
      type: integer
    - jsonPath: .status.lastMatchAt
      name: Last Match
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CEPRule detects a pattern in each person's events (complex event
          processing), on the server or on the device.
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
            description: The desired state of the CEPRule.
            properties:
              afterMatch:
                default: SkipPastLastEvent
                description: |-
                  Which overlapping matches a match discards. SkipPastLastEvent discards those that start at or before its last
                  event, SkipToNext those that have the same first event, and NoSkip none. Defaults to SkipPastLastEvent.
                enum:
                - SkipPastLastEvent
                - SkipToNext
                - NoSkip
                type: string
              audience:
                description: |-
                  A condition that the person must meet when a match is found, or the match is recorded but does not fire. Defaults
                  to everyone. Only for rules that run on the server.
                maxLength: 8192
                type: string
                x-kubernetes-validations:
                - message: is empty; quote an expression that starts with !, or YAML
                    drops it
                  rule: size(self) > 0
              cap:
                description: |-
                  Limits how often the rule fires for one person. The count persists across edits, restarts and logins. By default,
                  there is no limit.
                properties:
                  per:
                    description: The length of the sliding period, such as 7d.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                  times:
                    description: The maximum number of firings or messages for one
                      person in any period of length `per`. From 1 to 1000.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                required:
                - per
                - times
                type: object
              dsl:
                description: |-
                  The steps in text form, as an alternative to `steps`. For example: EVENT: e1->e2 WHERE e1.extra_info.actionType =
                  'pv' AND e2.extra_info.actionType = 'leave'. At most 8192 characters.
                maxLength: 8192
                minLength: 1
                type: string
              grace:
                description: |-
                  How long a pattern that ends with NotFollowedBy waits for late events after `within` has elapsed, such as 5m.
                  Defaults to 2m on the server and to zero on a device.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a whole number of up to nine digits and one of
                    s, m, h and d, such as 30d
                  rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
              outputs:
                description: The actions to take when the rule fires. Without outputs,
                  matches are only recorded. At most 16 items.
                items:
                  description: Output is one action that a rule takes when it fires.
                    Set exactly one of destination, event and handler.
                  properties:
                    destination:
                      description: The name of a Destination to send a message to.
                        Only for rules that run on the server. At most 253 characters.
                      maxLength: 253
                      minLength: 1
                      type: string
                    event:
                      description: The name of an event to record for the person,
                        with the payload as its properties. At most 200 characters.
                      maxLength: 200
                      minLength: 1
                      type: string
                    handler:
                      description: |-
                        The name of a handler to call, which the page registers with the SDK's on(). Only for rules that run on a device.
                        At most 256 characters.
                      maxLength: 256
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: exactly one of the fields in [destination event handler]
                      must be set
                    rule: (has(self.destination)?1:0)+(has(self.event)?1:0)+(has(self.handler)?1:0)
                      == 1
                maxItems: 16
                type: array
              payload:
                additionalProperties:
                  description: Expression is a condition or a value in Footfall's
                    subset of CEL, of at most 8192 characters.
                  maxLength: 8192
                  type: string
                  x-kubernetes-validations:
                  - message: is empty; quote an expression that starts with !, or
                      YAML drops it
                    rule: size(self) > 0
                description: |-
                  The values passed to the outputs, as an expression for each key, such as {sku: cart.properties.sku}. A missing
                  value is null. At most 32 keys.
                maxProperties: 32
                type: object
              runOn:
                default: Server
                description: |-
                  Where the rule runs. Server matches all of a person's events; Device runs in the SDK and matches the events of
                  one browser. Defaults to Server.
                enum:
                - Server
                - Device
                type: string
              sources:
                description: |-
                  The names of the TrackingConfigs whose events the rule matches. Defaults to all sources. At most 64 items, each
                  of at most 253 characters.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 64
                type: array
              steps:
                description: The steps of the pattern, in order. Each step matches
                  one or more events of the same person. From 1 to 16 items.
                items:
                  description: Step is one element of a pattern. It matches events
                    by name and by condition.
                  properties:
                    event:
                      description: The name of the event, which may be defined by
                        an EventDefinition. Defaults to any event. At most 256 characters.
                      maxLength: 256
                      minLength: 1
                      type: string
                    follows:
                      description: |-
                        How this step's first event relates to the previous step. FollowedBy takes the first matching event, Next
                        requires the very next event, and FollowedByAny takes each matching event as a separate match. NotNext forbids
                        the event directly after the previous step, and NotFollowedBy forbids it until the next step or the end of
                        `within`. Defaults to FollowedBy.
                      enum:
                      - FollowedBy
                      - Next
                      - FollowedByAny
                      - NotNext
                      - NotFollowedBy
                      type: string
                    name:
                      description: The name by which later steps and the payload refer
                        to this step's events. At most 63 characters.
                      maxLength: 63
                      minLength: 1
                      type: string
                    repeat:
                      description: How many events the step matches. Defaults to exactly
                        one.
                      properties:
                        consecutive:
                          description: Requires that no other event occurs between
                            the step's events. Defaults to false.
                          type: boolean
                        max:
                          description: The maximum number of events. By default, there
                            is no maximum. At least 1.
                          format: int32
                          minimum: 1
                          type: integer
                        min:
                          description: The minimum number of events. 0 makes the step
                            optional. Defaults to 1. From 0 to 1000.
                          format: int32
                          maximum: 1000
                          minimum: 0
                          type: integer
                      type: object
                    where:
                      description: A condition that the event must meet. It may refer
                        to earlier steps, as in properties.sku == cart.properties.sku.
                      maxLength: 8192
                      type: string
                      x-kubernetes-validations:
                      - message: is empty; quote an expression that starts with !,
                          or YAML drops it
                        rule: size(self) > 0
                  required:
                  - name
                  type: object
                maxItems: 16
                minItems: 1
                type: array
              suspend:
                description: Stops matching. Events that occur while the rule is suspended
                  never fire it. Defaults to false.
                type: boolean
              within:
                description: The time limit of a match, such as 30m. The last event
                  must occur less than this long after the first.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a whole number of up to nine digits and one of
                    s, m, h and d, such as 30d
                  rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
            required:
            - within
            type: object
            x-kubernetes-validations:
            - message: exactly one of the fields in [steps dsl] must be set
              rule: (has(self.steps)?1:0)+(has(self.dsl)?1:0) == 1
          status:
            default: {}
            description: The observed state of the CEPRule, which the operator writes.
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
              cut:
                description: The number of partial matches that were dropped because
                  one person exceeded the matcher's limits.
                format: int64
                type: integer
              fired:
                description: The number of matches that fired.
                format: int64
                type: integer
              lastMatchAt:
                description: The time of the latest match.
                format: date-time
                type: string
              matches:
                description: The number of matches since the rule was created, including
                  those that `audience` or `cap` prevented from firing.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              revision:
                description: A digest of the active pattern.
                type: string
              since:
                description: |-
                  When the active pattern took effect. Older events are never part of a match. Absent while the rule is suspended
                  or blocked.
                format: date-time
                type: string
              warnings:
                description: The events, properties and traits that the rule names,
                  but that have never been seen.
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

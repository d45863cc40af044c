---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: insights.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: Insight
    listKind: InsightList
    plural: insights
    singular: insight
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.headline
      name: Headline
      type: string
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
        description: Insight is a saved trend, funnel, retention or path query. Its
          result is refreshed daily.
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
            description: The desired state of the Insight.
            properties:
              audience:
                description: A condition that a person must meet, evaluated as of
                  now, for their events to be included. Defaults to everyone.
                maxLength: 8192
                type: string
                x-kubernetes-validations:
                - message: is empty; quote an expression that starts with !, or YAML
                    drops it
                  rule: size(self) > 0
              funnel:
                description: Counts the people who reach each of a sequence of steps.
                properties:
                  breakdown:
                    description: |-
                      An expression about the first step's event or about the person. The result has one funnel for each of its most
                      frequent values.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  exclude:
                    description: Events that end a person's progress through the funnel
                      at the step already reached. At most 8 items.
                    items:
                      description: Exclusion is an event that must not occur between
                        two steps of a funnel.
                      properties:
                        afterStep:
                          description: The number of the step after which the event
                            is forbidden, starting at 1. Defaults to the first step.
                            At least 1.
                          format: int32
                          minimum: 1
                          type: integer
                        beforeStep:
                          description: The number of the step until which the event
                            is forbidden. Defaults to the last step. At least 2.
                          format: int32
                          minimum: 2
                          type: integer
                        event:
                          description: The name of the event. Defaults to any activity.
                            At most 200 characters.
                          maxLength: 200
                          type: string
                        where:
                          description: A condition that the event must meet, such
                            as properties.price > 10.
                          maxLength: 8192
                          type: string
                          x-kubernetes-validations:
                          - message: is empty; quote an expression that starts with
                              !, or YAML drops it
                            rule: size(self) > 0
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  holdConstant:
                    description: |-
                      An expression whose value must be equal in every step, such as properties.sku. For a list, one equal item is
                      enough.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  order:
                    description: |-
                      Sequential allows other events between the steps, and Strict allows none. With Any, the nth count is the number
                      of people who completed any n of the steps. Defaults to Sequential.
                    enum:
                    - Sequential
                    - Strict
                    - Any
                    type: string
                  steps:
                    description: The steps of the funnel, in order. From 2 to 12 items.
                    items:
                      description: FunnelStep is one step of a funnel.
                      properties:
                        event:
                          description: The name of the event. Defaults to any activity.
                            At most 200 characters.
                          maxLength: 200
                          type: string
                        holdConstant:
                          description: Overrides the funnel's holdConstant expression
                            for this step.
                          maxLength: 8192
                          type: string
                          x-kubernetes-validations:
                          - message: is empty; quote an expression that starts with
                              !, or YAML drops it
                            rule: size(self) > 0
                        optional:
                          description: |-
                            Counts the people who complete the step, and lets the others continue without it. The first step cannot be
                            optional. Defaults to false.
                          type: boolean
                        where:
                          description: A condition that the event must meet, such
                            as properties.price > 10.
                          maxLength: 8192
                          type: string
                          x-kubernetes-validations:
                          - message: is empty; quote an expression that starts with
                              !, or YAML drops it
                            rule: size(self) > 0
                      type: object
                    maxItems: 12
                    minItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
                  within:
                    description: |-
                      The conversion window, such as 1h: each step must occur less than this long after the first. Defaults to any time
                      in the range.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                required:
                - steps
                type: object
              paths:
                description: Finds the most frequent sequences of steps after or before
                  an event.
                properties:
                  after:
                    description: The anchor event from which to follow people forwards
                      in time.
                    properties:
                      event:
                        description: The name of the event. Defaults to any activity.
                          At most 200 characters.
                        maxLength: 200
                        type: string
                      where:
                        description: A condition that the event must meet, such as
                          properties.price > 10.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: is empty; quote an expression that starts with
                            !, or YAML drops it
                          rule: size(self) > 0
                    type: object
                  before:
                    description: The anchor event from which to follow people backwards
                      in time.
                    properties:
                      event:
                        description: The name of the event. Defaults to any activity.
                          At most 200 characters.
                        maxLength: 200
                        type: string
                      where:
                        description: A condition that the event must meet, such as
                          properties.price > 10.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: is empty; quote an expression that starts with
                            !, or YAML drops it
                          rule: size(self) > 0
                    type: object
                  by:
                    description: |-
                      An expression that names each step, such as page. An event for which it has no value is not a step. Defaults to
                      the event's name.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  steps:
                    description: The number of steps to follow. Defaults to 3. From
                      1 to 8.
                    format: int32
                    maximum: 8
                    minimum: 1
                    type: integer
                  where:
                    description: A condition that an event must meet to be a step.
                      By default, all activity is a step.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  within:
                    description: Each step must occur less than this long from the
                      anchor event. Defaults to 30m.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of after and before
                  rule: has(self.after) != has(self.before)
              range:
                description: The period whose events are included.
                properties:
                  from:
                    description: The first day, inclusive, in the Project's time zone,
                      such as "2026-12-01".
                    maxLength: 32
                    type: string
                  last:
                    description: A look-back window. 30d is the 30 whole days before
                      today plus today so far; a value in hours is elapsed time.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                  to:
                    description: The last day, inclusive. Requires `from`. Defaults
                      to today.
                    maxLength: 32
                    type: string
                type: object
                x-kubernetes-validations:
                - message: must have either last, or from with an optional to
                  rule: 'has(self.last) ? !has(self.from) && !has(self.to) : has(self.from)'
              retention:
                description: Counts the people who return in each interval after they
                  started.
                properties:
                  cohort:
                    description: |-
                      FirstTime puts a person only in the cohort of their first start event ever. Recurring puts them in the cohort of
                      every start event. Defaults to FirstTime.
                    enum:
                    - FirstTime
                    - Recurring
                    type: string
                  interval:
                    description: 'The length of each interval: Day, Week or Month.
                      Weeks start on Monday. Defaults to Day.'
                    enum:
                    - Day
                    - Week
                    - Month
                    type: string
                  return:
                    description: The events that count as a return. Defaults to the
                      same as `start`.
                    properties:
                      event:
                        description: The name of the event. Defaults to any activity.
                          At most 200 characters.
                        maxLength: 200
                        type: string
                      where:
                        description: A condition that the event must meet, such as
                          properties.price > 10.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: is empty; quote an expression that starts with
                            !, or YAML drops it
                          rule: size(self) > 0
                    type: object
                  start:
                    description: The events that put a person in a cohort. Defaults
                      to any activity.
                    properties:
                      event:
                        description: The name of the event. Defaults to any activity.
                          At most 200 characters.
                        maxLength: 200
                        type: string
                      where:
                        description: A condition that the event must meet, such as
                          properties.price > 10.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: is empty; quote an expression that starts with
                            !, or YAML drops it
                          rule: size(self) > 0
                    type: object
                type: object
              suspend:
                description: Stops refreshing the insight, which keeps its last result.
                  Defaults to false.
                type: boolean
              trend:
                description: Computes a measure for each hour, day, week or month.
                properties:
                  breakdown:
                    description: |-
                      An expression about the event or the person, such as properties.category, tag('tier') or segment('lapsed'). The
                      result has one series for each of its most frequent values.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  event:
                    description: The name of the event. Defaults to any activity.
                      At most 200 characters.
                    maxLength: 200
                    type: string
                  interval:
                    description: 'The length of each interval: Hour, Day, Week or
                      Month. Weeks start on Monday. Defaults to Day.'
                    enum:
                    - Hour
                    - Day
                    - Week
                    - Month
                    type: string
                  measure:
                    description: |-
                      The quantity to compute: the number of Events, People or Sessions, or the Sum or Average of `of`. A session
                      counts once, in the interval of its first selected event. Defaults to Events.
                    enum:
                    - Events
                    - People
                    - Sessions
                    - Sum
                    - Average
                    type: string
                  of:
                    description: An expression for the number that Sum and Average
                      take from each event, such as properties.price.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  where:
                    description: A condition that the event must meet, such as properties.price
                      > 10.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                type: object
            required:
            - range
            type: object
            x-kubernetes-validations:
            - message: must have exactly one of trend, funnel, retention and paths
              rule: '[has(self.trend), has(self.funnel), has(self.retention), has(self.paths)].filter(x,
                x).size() == 1'
          status:
            default: {}
            description: The observed state of the Insight, which the operator writes.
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
              cohorts:
                description: For retention, the last 62 cohorts.
                items:
                  description: Cohort is the retention result for the people who started
                    in one interval.
                  properties:
                    partial:
                      description: |-
                        Whether some of the interval is outside the range, or had not elapsed at the time of the build. The returns of
                        earlier cohorts in this interval are then partial too.
                      type: boolean
                    people:
                      description: The size of the cohort, followed by the number
                        of its people who returned in each later interval.
                      items:
                        format: int64
                        type: integer
                      type: array
                    start:
                      description: The first day of the interval.
                      maxLength: 32
                      type: string
                  required:
                  - people
                  - start
                  type: object
                type: array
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
              groups:
                description: For a funnel with a breakdown, the result of each group.
                items:
                  description: FunnelGroup is the funnel result for one group of a
                    breakdown.
                  properties:
                    missing:
                      description: Whether this is the group for which the breakdown
                        expression has no value.
                      type: boolean
                    other:
                      description: Whether this group combines all the values that
                        have no group of their own.
                      type: boolean
                    steps:
                      description: The result of each step within the group.
                      items:
                        description: StepStats is the result of one funnel step.
                        properties:
                          name:
                            description: The step's event name or, with order Any,
                              the number of steps completed.
                            type: string
                          optional:
                            description: Whether the step is optional.
                            type: boolean
                          people:
                            description: The number of people who reached the step.
                            format: int64
                            type: integer
                          timeToConvert:
                            description: The time from the first step until each person
                              first reached this step.
                            properties:
                              averageMs:
                                description: The mean duration, in milliseconds, rounded
                                  down.
                                format: int64
                                type: integer
                              medianMs:
                                description: The median duration, in milliseconds,
                                  rounded down.
                                format: int64
                                type: integer
                            required:
                            - averageMs
                            - medianMs
                            type: object
                        required:
                        - name
                        - people
                        type: object
                      type: array
                    value:
                      description: The breakdown value of the group, as a string.
                      type: string
                  required:
                  - steps
                  type: object
                type: array
              handledRequests:
                description: |-
                  The values of the footfall.dev/build-request annotations that the last build handled, whether or not it
                  succeeded.
                items:
                  type: string
                type: array
              headline:
                description: A one-line summary of the result.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              paths:
                description: For paths, the most frequent paths.
                items:
                  description: Path counts the people whose path begins with a sequence
                    of steps.
                  properties:
                    people:
                      description: The number of people whose path begins with these
                        steps.
                      format: int64
                      type: integer
                    steps:
                      description: The steps, ordered away from the anchor event.
                        Empty for the entry that counts everyone who had the anchor
                        event.
                      items:
                        type: string
                      type: array
                  required:
                  - people
                  - steps
                  type: object
                type: array
              series:
                description: For a trend, each series with its last 62 points.
                items:
                  description: SeriesStats is one series of a trend.
                  properties:
                    missing:
                      description: Whether this is the group for which the breakdown
                        expression has no value.
                      type: boolean
                    other:
                      description: Whether this group combines all the values that
                        have no group of their own.
                      type: boolean
                    points:
                      description: The measure for each interval, oldest first.
                      items:
                        description: PointStats is a trend's measure for one interval.
                        properties:
                          partial:
                            description: Whether some of the interval is outside the
                              range, or had not elapsed at the time of the build.
                            type: boolean
                          time:
                            description: The first day of the interval or, for an
                              hourly trend, its start time.
                            type: string
                          value:
                            description: |-
                              The measure, as a decimal string. Absent for an average over no events, and for a sum or an average of fewer than
                              10 people.
                            type: string
                        required:
                        - time
                        type: object
                      type: array
                    total:
                      description: The measure over the whole range, as a decimal
                        string.
                      type: string
                    value:
                      description: The breakdown value of the group, as a string.
                      type: string
                  type: object
                type: array
              steps:
                description: For a funnel, the result of each step.
                items:
                  description: StepStats is the result of one funnel step.
                  properties:
                    name:
                      description: The step's event name or, with order Any, the number
                        of steps completed.
                      type: string
                    optional:
                      description: Whether the step is optional.
                      type: boolean
                    people:
                      description: The number of people who reached the step.
                      format: int64
                      type: integer
                    timeToConvert:
                      description: The time from the first step until each person
                        first reached this step.
                      properties:
                        averageMs:
                          description: The mean duration, in milliseconds, rounded
                            down.
                          format: int64
                          type: integer
                        medianMs:
                          description: The median duration, in milliseconds, rounded
                            down.
                          format: int64
                          type: integer
                      required:
                      - averageMs
                      - medianMs
                      type: object
                  required:
                  - name
                  - people
                  type: object
                type: array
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

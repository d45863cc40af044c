---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: tagdefinitions.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: TagDefinition
    listKind: TagDefinitionList
    plural: tagdefinitions
    shortNames:
    - tag
    - tags
    singular: tagdefinition
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.people
      name: People
      type: integer
    - jsonPath: .status.builtFor
      name: Built For
      type: string
    - jsonPath: .status.conditions[?(@.type=="Fresh")].status
      name: Fresh
      type: string
    - jsonPath: .status.sum
      name: Sum
      priority: 1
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
        description: 'TagDefinition defines a tag: a value for each person, which
          is rebuilt daily.'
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
            description: The desired state of the TagDefinition.
            properties:
              aggregate:
                description: Computes the value by aggregating the person's events.
                properties:
                  event:
                    description: The name of the events to aggregate. Defaults to
                      any activity. At most 256 characters.
                    maxLength: 256
                    type: string
                  function:
                    description: |-
                      The aggregate function: Count, Sum, Min, Max, Average, CountDistinct, ActiveDays, First, Last, MostFrequent,
                      DaysSinceFirst or DaysSinceLast.
                    maxLength: 32
                    type: string
                  last:
                    description: |-
                      A look-back window. 30d is the 30 whole days before today plus today so far; a value in hours is elapsed time.
                      Defaults to all time.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                  of:
                    description: |-
                      An expression for the value that the function takes from each event, such as properties.total. Count, ActiveDays,
                      DaysSinceFirst and DaysSinceLast take none.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  top:
                    description: |-
                      Makes MostFrequent return a list of up to this many values, most frequent first. By default, it returns one
                      value. From 1 to 100.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  where:
                    description: A condition that an event must meet to be aggregated.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                required:
                - function
                type: object
              asOf:
                description: |-
                  Evaluates the tag as of the end of this day, such as "2026-12-31", and ignores later events. Defaults to the time
                  of each build.
                maxLength: 32
                type: string
              groups:
                description: |-
                  Gives each person the value of the first group whose condition they meet. A person who meets none has no value.
                  From 1 to 100 items.
                items:
                  description: Group is one value of a tag, and the condition under
                    which a person gets it.
                  properties:
                    value:
                      description: The tag value. At most 256 characters.
                      maxLength: 256
                      minLength: 1
                      type: string
                    when:
                      description: The condition that a person must meet, such as
                        tag('spend') > 100.
                      maxLength: 8192
                      type: string
                      x-kubernetes-validations:
                      - message: is empty; quote an expression that starts with !,
                          or YAML drops it
                        rule: size(self) > 0
                  required:
                  - value
                  - when
                  type: object
                maxItems: 100
                minItems: 1
                type: array
              path:
                description: |-
                  The tag's category, in three levels, such as [Business, Orders, Spend]. The tag's value is the fourth level.
                  Exactly 3 items, each of at most 64 characters.
                items:
                  maxLength: 64
                  minLength: 1
                  type: string
                maxItems: 3
                minItems: 3
                type: array
              quantiles:
                description: Scores each person by the quantile of a number among
                  all people.
                properties:
                  buckets:
                    default: 5
                    description: The number of quantiles, which is also the highest
                      score. From 2 to 100. Defaults to 5.
                    format: int32
                    maximum: 100
                    minimum: 2
                    type: integer
                  of:
                    description: |-
                      An expression for a number about the person, such as tag('spend'). A person for whom it has no value gets no
                      score.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: is empty; quote an expression that starts with !, or
                        YAML drops it
                      rule: size(self) > 0
                  order:
                    description: |-
                      Ascending gives the highest score to the largest numbers, and Descending gives it to the smallest. Defaults to
                      Ascending.
                    enum:
                    - Ascending
                    - Descending
                    type: string
                required:
                - of
                type: object
              refresh:
                description: |-
                  Daily updates the values at each build. Live also updates them within seconds of a person's events, and is only
                  for trait and aggregate tags without `asOf`. Defaults to Daily.
                enum:
                - Daily
                - Live
                type: string
              suspend:
                description: Stops building the tag, which keeps its last build. Defaults
                  to false.
                type: boolean
              template:
                description: Computes the values with the SQL of a TagTemplate.
                properties:
                  name:
                    description: The name of a TagTemplate in the same namespace.
                      At most 253 characters.
                    maxLength: 253
                    minLength: 1
                    type: string
                  parameters:
                    additionalProperties:
                      description: 'ParameterValue is a parameter value of any type,
                        written as a string: "30", "0.5", "true" or "2026-12-31".'
                      maxLength: 4096
                      type: string
                    description: |-
                      The parameter values, as quoted strings, such as {days: "30"}. Each parameter that has no default needs one. At
                      most 32 keys.
                    maxProperties: 32
                    type: object
                required:
                - name
                type: object
              trait:
                description: Takes the value from the person's trait with this key.
                  At most 256 characters.
                maxLength: 256
                minLength: 1
                type: string
              upload:
                description: |-
                  Takes the values from the last file given to `footfall upload`, so that no ids are stored in Git. Write `upload:
                  {}`.
                type: object
            type: object
            x-kubernetes-validations:
            - message: exactly one of the fields in [trait aggregate groups quantiles
                template upload] must be set
              rule: (has(self.trait)?1:0)+(has(self.aggregate)?1:0)+(has(self.groups)?1:0)+(has(self.quantiles)?1:0)+(has(self.template)?1:0)+(has(self.upload)?1:0)
                == 1
          status:
            default: {}
            description: The observed state of the TagDefinition, which the operator
              writes.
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
              handledRequests:
                description: |-
                  The values of the footfall.dev/build-request annotations that the last build handled, whether or not it
                  succeeded.
                items:
                  type: string
                type: array
              max:
                description: The largest numeric value, as a decimal string. Present
                  if at least 10 people have that value.
                type: string
              min:
                description: The smallest numeric value, as a decimal string. Present
                  if at least 10 people have that value.
                type: string
              name:
                description: The three levels of spec.path, joined by underscores.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              people:
                description: The number of people who have a value.
                format: int64
                type: integer
              sum:
                description: |-
                  The sum of the numeric values, as a decimal string. Present if at least 10 people have a numeric value, unless
                  subtracting the common values from it would leave a single value that fewer than 10 people have.
                type: string
              topValues:
                description: The 10 most frequent values, or list items, among those
                  that at least 10 people have.
                items:
                  description: ValueCount is a tag value and the number of people
                    who have it.
                  properties:
                    name:
                      description: |-
                        The levels of spec.path and the value, joined by underscores, such as Business_B2C_ActiveTime_12-20. Absent if
                        the tag has no path.
                      type: string
                    people:
                      description: The number of people who have the value.
                      format: int64
                      type: integer
                    value:
                      description: The tag value, as a string.
                      type: string
                  required:
                  - people
                  - value
                  type: object
                type: array
              unmatched:
                description: The number of ids in the template's rows, or in the uploaded
                  list, that belong to no person. Absent for other tags.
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

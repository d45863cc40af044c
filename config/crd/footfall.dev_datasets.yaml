---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: datasets.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: Dataset
    listKind: DatasetList
    plural: datasets
    singular: dataset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.rows
      name: Rows
      type: integer
    - jsonPath: .status.headline
      name: Headline
      type: string
    - jsonPath: .status.builtFor
      name: Built For
      type: string
    - jsonPath: .status.conditions[?(@.type=="Fresh")].status
      name: Fresh
      type: string
    - jsonPath: .status.table
      name: Table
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
        description: Dataset is a table, rebuilt daily, of what the people in an experiment
          did, with an optional analysis.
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
            description: The desired state of the Dataset.
            properties:
              analysis:
                description: Compares each bucket with a control bucket, with the
                  person as the unit. By default, no analysis runs.
                properties:
                  control:
                    description: The bucket that the other buckets are compared with.
                      At most 200 characters.
                    maxLength: 200
                    minLength: 1
                    type: string
                  goal:
                    description: |-
                      The name of the index on which to search for tag groups that a bucket affects differently. At most 253
                      characters.
                    maxLength: 253
                    type: string
                  split:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: |-
                      The planned weight of each bucket, such as {A: 90, B: 10}. Status warns if the observed split departs from it. It
                      must include the control. Defaults to equal weights. At most 20 keys.
                    maxProperties: 20
                    type: object
                required:
                - control
                - goal
                type: object
              bucket:
                description: |-
                  An expression for the experiment bucket (variant) of an exposure, such as properties.bucket. An exposure for
                  which it has no value is excluded. Required for `analysis`.
                maxLength: 8192
                type: string
                x-kubernetes-validations:
                - message: is empty; quote an expression that starts with !, or YAML
                    drops it
                  rule: size(self) > 0
              events:
                description: Additional index columns, computed from each person's
                  events from their first exposure onwards. At most 16 items.
                items:
                  description: 'EventIndex is a metric of a Dataset: a number for
                    each person, computed from their events.'
                  properties:
                    event:
                      description: The name of the event. Defaults to any activity.
                        At most 200 characters.
                      maxLength: 200
                      type: string
                    name:
                      description: The name of the column. At most 253 characters.
                      maxLength: 253
                      type: string
                    of:
                      description: |-
                        An expression for the number that each event adds, such as properties.total. Defaults to 1, which counts the
                        events.
                      maxLength: 8192
                      type: string
                      x-kubernetes-validations:
                      - message: is empty; quote an expression that starts with !,
                          or YAML drops it
                        rule: size(self) > 0
                    where:
                      description: A condition that the event must meet, such as properties.price
                        > 10.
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
                type: array
              exposure:
                description: The events to use as exposures instead of Page Report
                  events.
                properties:
                  event:
                    description: The name of the event. Defaults to any activity.
                      At most 200 characters.
                    maxLength: 200
                    type: string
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
              indexes:
                description: |-
                  The names of the source's indexes to sum, one column each. With `exposure`, these are numeric properties of the
                  exposure events. At most 32 items, each of at most 253 characters.
                items:
                  maxLength: 253
                  type: string
                maxItems: 32
                type: array
              page:
                description: |-
                  The name of one of the source's pages, to use only that page's reports. Defaults to every page. At most 253
                  characters.
                maxLength: 253
                type: string
              range:
                description: The period that the dataset covers.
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
              source:
                description: |-
                  The name of the TrackingConfig whose Page Report events are the exposures: the events that put a person in a
                  bucket. Optional with `exposure`, where it defaults to any source. At most 253 characters.
                maxLength: 253
                type: string
              suspend:
                description: Stops building the dataset, which keeps its last rows
                  and statistics. Defaults to false.
                type: boolean
              table:
                description: |-
                  A table or view of your own to read instead of events. It must be in the Project's database, have a name that
                  starts with supplied_, and have the columns date, user_id and bucket_id, and one column for each index and tag.
                  At most 200 characters.
                maxLength: 200
                type: string
              tags:
                description: |-
                  The names of tags to include, one column each, with the value from before the person's first exposure. At most 32
                  items, each of at most 253 characters.
                items:
                  maxLength: 253
                  type: string
                maxItems: 32
                type: array
            required:
            - range
            type: object
          status:
            default: {}
            description: The observed state of the Dataset, which the operator writes.
            properties:
              buckets:
                description: The statistics of each bucket. The control bucket is
                  first.
                items:
                  description: BucketStats describes the people who were exposed to
                    one bucket and to no other.
                  properties:
                    control:
                      description: Whether this is the control bucket.
                      type: boolean
                    indexes:
                      description: The statistics of each index. Absent for a bucket
                        of fewer than 10 people.
                      items:
                        description: IndexStats holds the per-person statistics of
                          one index in one bucket.
                        properties:
                          difference:
                            description: This bucket's mean minus the control bucket's
                              mean.
                            properties:
                              high:
                                description: The upper bound of the 95% confidence
                                  interval.
                                type: string
                              low:
                                description: The lower bound of the 95% confidence
                                  interval.
                                type: string
                              value:
                                description: The point estimate, as a decimal string.
                                type: string
                            required:
                            - high
                            - low
                            - value
                            type: object
                          mean:
                            description: The mean per person.
                            properties:
                              high:
                                description: The upper bound of the 95% confidence
                                  interval.
                                type: string
                              low:
                                description: The lower bound of the 95% confidence
                                  interval.
                                type: string
                              value:
                                description: The point estimate, as a decimal string.
                                type: string
                            required:
                            - high
                            - low
                            - value
                            type: object
                          name:
                            description: The name of the index.
                            type: string
                        required:
                        - mean
                        - name
                        type: object
                      type: array
                    name:
                      description: The name of the bucket.
                      type: string
                    people:
                      description: The number of people in the bucket.
                      format: int64
                      type: integer
                  required:
                  - name
                  - people
                  type: object
                type: array
              builtAt:
                description: When the build ran.
                format: date-time
                type: string
              builtFor:
                description: 'The day that the build describes: spec.asOf if it is
                  set, or else the day on which the build ran.'
                maxLength: 32
                type: string
              comparisons:
                description: The number of statistical tests, one for each pair of
                  a bucket and a tag group.
                format: int32
                type: integer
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
              findings:
                description: |-
                  Up to 20 tag groups in which a bucket's effect differs from its effect on everyone else, largest effect first.
                  The probability that any finding is false is at most 5%.
                items:
                  description: Finding is a tag group in which a bucket's effect differs
                    significantly from its effect on everyone else.
                  properties:
                    below:
                      description: The exclusive upper bound of a numeric range. Absent
                        if the range has none.
                      type: string
                    bucket:
                      description: The name of the bucket that is compared with the
                        control.
                      type: string
                    effect:
                      description: The goal's mean in the bucket minus its mean in
                        the control, within the group.
                      properties:
                        high:
                          description: The upper bound of the 95% confidence interval.
                          type: string
                        low:
                          description: The lower bound of the 95% confidence interval.
                          type: string
                        value:
                          description: The point estimate, as a decimal string.
                          type: string
                      required:
                      - high
                      - low
                      - value
                      type: object
                    from:
                      description: The inclusive lower bound of a numeric range. Absent
                        if the range has none.
                      type: string
                    message:
                      description: The finding as a sentence.
                      type: string
                    missing:
                      description: Whether this is the group of people who have no
                        value for the tag.
                      type: boolean
                    others:
                      description: The same difference for everyone outside the group.
                      properties:
                        high:
                          description: The upper bound of the 95% confidence interval.
                          type: string
                        low:
                          description: The lower bound of the 95% confidence interval.
                          type: string
                        value:
                          description: The point estimate, as a decimal string.
                          type: string
                      required:
                      - high
                      - low
                      - value
                      type: object
                    p:
                      description: The p-value, corrected for the number of comparisons
                        by Holm's method.
                      type: string
                    people:
                      description: The number of the group's people who are in the
                        bucket or in the control.
                      format: int64
                      type: integer
                    tag:
                      description: The name of the tag.
                      type: string
                    value:
                      description: The tag value, or one item of a list value, as
                        a string.
                      type: string
                  required:
                  - bucket
                  - effect
                  - message
                  - others
                  - p
                  - people
                  - tag
                  type: object
                type: array
              goal:
                description: The name of the index that `findings` refers to.
                type: string
              handledRequests:
                description: |-
                  The values of the footfall.dev/build-request annotations that the last build handled, whether or not it
                  succeeded.
                items:
                  type: string
                type: array
              headline:
                description: A one-line summary of the analysis.
                type: string
              indexes:
                description: The names of the index columns.
                items:
                  type: string
                type: array
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              people:
                description: The number of people who have at least one row.
                format: int64
                type: integer
              rows:
                description: The number of rows.
                format: int64
                type: integer
              table:
                description: The name of the view, in the Project's ClickHouse database,
                  that returns the rows.
                type: string
              tags:
                description: The tag columns.
                items:
                  description: DatasetTag describes a tag column of a dataset.
                  properties:
                    name:
                      description: The name of the tag.
                      type: string
                    noEarlierValue:
                      description: The number of people who had no value for the tag
                        before their first exposure.
                      format: int64
                      type: integer
                  required:
                  - name
                  - noEarlierValue
                  type: object
                type: array
              warnings:
                description: Conditions that may make the analysis unreliable or incomplete.
                items:
                  description: DatasetWarning is a condition that makes an analysis
                    unreliable, or that excluded people from it.
                  properties:
                    message:
                      description: The warning as a sentence.
                      type: string
                    people:
                      description: The number of people who were excluded from the
                        analysis.
                      format: int64
                      type: integer
                    reason:
                      description: |-
                        The type of warning: SplitDeparts, NoControl, SeenInTwoBuckets, SmallBuckets, UnknownEvent, UnknownProperty,
                        UnknownTrait or PeopleSetAside.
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

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: trackingconfigs.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: TrackingConfig
    listKind: TrackingConfigList
    plural: trackingconfigs
    shortNames:
    - source
    - sources
    singular: trackingconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: integer
    - jsonPath: .status.servedBy
      name: Served
      priority: 1
      type: string
    - jsonPath: .status.trusted
      name: Trusted
      type: boolean
    - description: In the last hour
      jsonPath: .status.accepted
      name: Accepted
      type: integer
    - description: In the last hour
      jsonPath: .status.rejected
      name: Rejected
      type: integer
    - description: In the last hour
      jsonPath: .status.warnings
      name: Warnings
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
        description: 'TrackingConfig is a source of events: one site, app or server.
          Its name is stored as each event''s source.'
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
            description: The desired state of the TrackingConfig.
            properties:
              allowedQuery:
                description: |-
                  The URL query parameters whose values the SDK keeps. The values of all others are removed, except for campaign
                  parameters. At most 200 items, each of at most 128 characters.
                items:
                  maxLength: 128
                  minLength: 1
                  type: string
                maxItems: 200
                type: array
              autocapture:
                description: The actions that the SDK turns into events on every page.
                  By default, none.
                properties:
                  clicks:
                    description: Sends an Element Clicked event for each click. Defaults
                      to false.
                    type: boolean
                  pageViews:
                    description: Sends a Page Viewed event for each page load and
                      each route change. Defaults to false.
                    type: boolean
                type: object
              bots:
                description: Adjusts the built-in bot detection. Events from bots
                  are stored, but belong to no person.
                properties:
                  exceptions:
                    description: |-
                      RE2 patterns for user agents that are never classified as bots. At most 200 items, each of at most 256
                      characters.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 200
                    type: array
                  patterns:
                    description: |-
                      RE2 patterns for additional user agents to classify as bots. A pattern ignores case and may match any part. At
                      most 200 items, each of at most 256 characters.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 200
                    type: array
                type: object
              collect:
                description: Additional actions to turn into events, on all pages
                  or on named pages. At most 100 items.
                items:
                  description: Collect turns actions on a set of pages into events.
                  properties:
                    actions:
                      description: 'The actions to turn into events: PageView, Leave,
                        Click, Request or Storage. From 1 to 10 items.'
                      items:
                        description: CollectAction is a user or page action that the
                          SDK can turn into an event.
                        enum:
                        - PageView
                        - Leave
                        - Click
                        - Request
                        - Storage
                        type: string
                      maxItems: 10
                      minItems: 1
                      type: array
                    pages:
                      description: |-
                        The names, from `pages`, of the pages on which the actions are collected. Defaults to every page. At most 500
                        items, each of at most 128 characters.
                      items:
                        maxLength: 128
                        type: string
                      maxItems: 500
                      type: array
                    send:
                      description: |-
                        Whether the events are sent to ingest. If false, they stay on the device, where device rules can match them.
                        Defaults to true.
                      type: boolean
                  required:
                  - actions
                  type: object
                maxItems: 100
                type: array
              consent:
                description: |-
                  Required or NotRequired. With Required, the SDK stores and sends nothing until the page calls consent(true).
                  Defaults to NotRequired.
                enum:
                - Required
                - NotRequired
                type: string
              indexes:
                description: |-
                  Counters that the SDK keeps in the client for each page, for the lifetime of the document. They are sent as one
                  Page Report event per page. At most 200 items.
                items:
                  description: Index is a counter that the SDK keeps in the client
                    for each page.
                  properties:
                    action:
                      description: 'The type of action to count: Navigate, Request,
                        Click, Storage or Track.'
                      enum:
                      - Navigate
                      - Request
                      - Click
                      - Storage
                      - Track
                      type: string
                    name:
                      description: |-
                        The name of the index's property in the Page Report event: a letter followed by letters, digits and underscores.
                        Indexes on different pages may share a name. The name visit is reserved. At most 64 characters.
                      maxLength: 64
                      pattern: ^[A-Za-z][A-Za-z0-9_]*$
                      type: string
                    of:
                      description: An expression for the number that Sum adds for
                        each action. A missing or non-numeric value adds nothing.
                      maxLength: 8192
                      type: string
                      x-kubernetes-validations:
                      - message: is empty; quote an expression that starts with !,
                          or YAML drops it
                        rule: size(self) > 0
                    page:
                      description: The name, from `pages`, of the page on which the
                        index counts. Defaults to every page. At most 128 characters.
                      maxLength: 128
                      type: string
                    value:
                      description: |-
                        How the actions are aggregated. Count counts them, Once is 1 if there is at least one, and Sum adds up `of`.
                        Defaults to Count.
                      enum:
                      - Count
                      - Once
                      - Sum
                      type: string
                    where:
                      description: |-
                        A condition that an action must meet to count, such as navigation.to.startsWith('/item/'). By default, every
                        action of the type counts.
                      maxLength: 8192
                      type: string
                      x-kubernetes-validations:
                      - message: is empty; quote an expression that starts with !,
                          or YAML drops it
                        rule: size(self) > 0
                  required:
                  - action
                  - name
                  type: object
                maxItems: 200
                type: array
              keepIPAddresses:
                description: |-
                  Stores the client's IP address in each event, as context.ip. If false, the address is used only for the GeoIP
                  lookup. Defaults to false.
                type: boolean
              maxEventsPerSecond:
                description: |-
                  The maximum number of events per second that each ingest Pod accepts from this source. Above it, clients are told
                  to retry later. Defaults to 1000000. At least 1.
                format: int32
                minimum: 1
                type: integer
              origins:
                description: |-
                  The origins whose pages may send events, such as https://shop.example or https://*.shop.example. A request
                  without an Origin header is always accepted. Defaults to any origin. At most 100 items, each of at most 300
                  characters.
                items:
                  maxLength: 300
                  type: string
                maxItems: 100
                type: array
              pages:
                description: |-
                  Names for the pages of a site or the screens of an app. The `page` of an event is the name of the first entry
                  that matches, or the URL path if none matches. At most 500 items.
                items:
                  description: Page gives a name to a page of a site or a screen of
                    an app. Set exactly one of path and screen.
                  properties:
                    countVisit:
                      description: |-
                        Sends a Page Report event, with the index visit=1, whenever this page was viewed, even if no other index counted
                        anything. Defaults to false.
                      type: boolean
                    name:
                      description: |-
                        The page's name, which events carry as `page` and by which `collect` and `indexes` refer to it. At most 128
                        characters.
                      maxLength: 128
                      minLength: 1
                      type: string
                    path:
                      description: |-
                        A pattern for the URL path, such as /item/*. An asterisk matches any characters, including slashes. At most 512
                        characters.
                      maxLength: 512
                      minLength: 1
                      type: string
                    screen:
                      description: A pattern for the screen name that an app reports.
                        An asterisk matches any characters. At most 512 characters.
                      maxLength: 512
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: exactly one of the fields in [path screen] must be set
                    rule: (has(self.path)?1:0)+(has(self.screen)?1:0) == 1
                maxItems: 500
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              sampling:
                description: Restricts collection to a percentage of visitors. By
                  default, the SDK collects from all visitors.
                properties:
                  percent:
                    description: The percentage of visitors to collect events from.
                      From 0 to 100.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                required:
                - percent
                type: object
              schemas:
                description: |-
                  The tracking plan: a JSON Schema for each event name. An event that violates its schema is rejected, and an event
                  that has no schema is accepted. At most 500 items.
                items:
                  description: EventSchema constrains the properties of one event.
                  properties:
                    event:
                      description: The name of the event. Page and screen calls are
                        named Page Viewed and Screen Viewed. At most 256 characters.
                      maxLength: 256
                      minLength: 1
                      type: string
                    schema:
                      description: |-
                        A JSON Schema for the event's properties, in draft 2020-12 unless $schema names another draft. It cannot refer to
                        external schemas.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - event
                  - schema
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-map-keys:
                - event
                x-kubernetes-list-type: map
              suspend:
                description: Rejects this source's requests. Defaults to false.
                type: boolean
              userIdType:
                description: |-
                  The type of this source's user ids, for a site or app that has its own accounts. Equal ids of different types are
                  different people. Defaults to user.
                maxLength: 64
                pattern: ^[A-Za-z][A-Za-z0-9_-]*$
                type: string
                x-kubernetes-validations:
                - message: anonymous is the type of anonymousId
                  rule: self != 'anonymous'
              visitorScope:
                description: |-
                  Site or Origin. With Site, a first-party cookie gives the subdomains of the page's registrable domain one visitor
                  and one session. With Origin, each origin has its own, and the SDK sets no cookie. Defaults to Site.
                enum:
                - Site
                - Origin
                type: string
              writeKey:
                description: |-
                  A public write key, for sites and apps. It may contain letters, digits and the characters . _ ~ and -. At most
                  128 characters.
                maxLength: 128
                pattern: ^[A-Za-z0-9._~-]+$
                type: string
              writeKeySecretRef:
                description: The Secret key that holds a secret write key, for servers.
                  It makes the source trusted.
                properties:
                  key:
                    description: The key in the Secret's data. At most 253 characters.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: The name of a Secret in the same namespace. At most
                      253 characters.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - key
                - name
                type: object
            type: object
            x-kubernetes-validations:
            - message: exactly one of the fields in [writeKey writeKeySecretRef] must
                be set
              rule: (has(self.writeKey)?1:0)+(has(self.writeKeySecretRef)?1:0) ==
                1
          status:
            default: {}
            description: The observed state of the TrackingConfig, which the operator
              writes.
            properties:
              accepted:
                description: The number of events stored in the last hour, excluding
                  duplicates.
                format: int64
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
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              rejected:
                description: The number of events rejected in the last hour. `footfall
                  tail --refused` shows them.
                format: int64
                type: integer
              rejectedByReason:
                additionalProperties:
                  format: int64
                  type: integer
                description: The number of events rejected in the last hour, by reason.
                type: object
              revision:
                description: The metadata.generation that is published to ingest.
                  An invalid edit leaves it unchanged.
                format: int64
                type: integer
              servedBy:
                description: The number of ready ingest Pods that serve the revision,
                  out of all ready ingest Pods, such as 2/3.
                type: string
              trusted:
                description: Whether the source has a secret write key.
                type: boolean
              warnings:
                description: The number of events stored in the last hour that have
                  a warning.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name import is kept for imported events
          rule: self.metadata.name != 'import'
    served: true
    storage: true
    subresources:
      status: {}

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: eventdefinitions.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: EventDefinition
    listKind: EventDefinitionList
    plural: eventdefinitions
    shortNames:
    - eventdef
    - eventdefs
    singular: eventdefinition
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.event
      name: Event
      type: string
    - jsonPath: .status.matches
      name: Matches
      type: integer
    - jsonPath: .status.lastMatchAt
      name: Last match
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
        description: EventDefinition gives an event name to captured clicks, including
          those that are already stored.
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
            description: The desired state of the EventDefinition.
            properties:
              app:
                description: Selects elements of an app. A click must match every
                  attribute that is set, and at least one must be set.
                properties:
                  appPage:
                    description: A pattern for the screen name. An asterisk matches
                      any characters.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  elemPath:
                    description: |-
                      The path of views from the root to the element. A step may have a position, as in /List/Row[2]. In it, * matches
                      any one name, and // matches any number of steps.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  index:
                    description: The element's position in its list. At least 0.
                    format: int32
                    minimum: 0
                    type: integer
                  value:
                    description: A pattern for the element's text.
                    maxLength: 2048
                    minLength: 1
                    type: string
                type: object
              event:
                description: |-
                  The event name, which can be used wherever the name of a tracked event can. Several definitions may share a name,
                  and events that clients send under that name match too. At most 256 characters.
                maxLength: 256
                minLength: 1
                type: string
              suspend:
                description: Makes the definition match nothing. Objects that use
                  its event name are rebuilt without it. Defaults to false.
                type: boolean
              web:
                description: Selects elements of a site. A click must match every
                  attribute that is set, and at least one must be set.
                properties:
                  domain:
                    description: |-
                      A pattern for the page's host name, without a port, such as shop.example or "*.shop.example". An asterisk matches
                      any characters.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  index:
                    description: The element's position in its list, starting at 1.
                    format: int32
                    minimum: 0
                    type: integer
                  link:
                    description: A pattern for the URL that the element links to.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  path:
                    description: A pattern for the page's URL path, such as /item/*.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  query:
                    description: |-
                      A pattern for the page's query string as captured. It contains only the values that the TrackingConfig's
                      allowedQuery keeps.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  value:
                    description: A pattern for the element's text.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  xpath:
                    description: |-
                      The path of tag names from the root to the element, such as /html/body/ul/li/a, without positions. In it, *
                      matches any one name, and // matches any number of steps.
                    maxLength: 4096
                    minLength: 1
                    type: string
                type: object
            required:
            - event
            type: object
            x-kubernetes-validations:
            - message: needs exactly one of web and app
              rule: has(self.web) != has(self.app)
          status:
            default: {}
            description: The observed state of the EventDefinition, which the operator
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
              lastMatchAt:
                description: The time of the latest matching click in the last seven
                  days.
                format: date-time
                type: string
              matches:
                description: The number of matching clicks in the last seven days,
                  excluding bots.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

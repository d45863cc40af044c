---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: destinations.footfall.dev
spec:
  group: footfall.dev
  names:
    categories:
    - footfall
    kind: Destination
    listKind: DestinationList
    plural: destinations
    singular: destination
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.delivered
      name: Delivered
      type: integer
    - jsonPath: .status.pending
      name: Pending
      type: integer
    - jsonPath: .status.dead
      name: Dead
      type: integer
    - jsonPath: .status.lastError
      name: Last Error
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
        description: Destination is a webhook, Kafka topic or email template to which
          rules and segments send messages.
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
            description: The desired state of the Destination.
            properties:
              audience:
                description: |-
                  A condition that the person must meet at delivery time, such as traits.country == 'DE'. Other messages are
                  recorded as excluded. Defaults to everyone.
                maxLength: 8192
                type: string
                x-kubernetes-validations:
                - message: is empty; quote an expression that starts with !, or YAML
                    drops it
                  rule: size(self) > 0
              cap:
                description: |-
                  Limits the messages for each person, across all rules, triggers and sends. The excess is recorded as capped, and
                  does not count towards haltAbove. Defaults to 10 an hour for email, and otherwise to 100 an hour.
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
              dryRun:
                description: Records each message without delivering it. Such messages
                  are not delivered later. Defaults to false.
                type: boolean
              email:
                description: Delivers each message as an email to the person that
                  it is about.
                properties:
                  caSecretRef:
                    description: The Secret key that holds the certificate authorities
                      to trust, in PEM. Defaults to the public authorities.
                    properties:
                      key:
                        description: The key in the Secret's data. At most 253 characters.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The name of a Secret in the same namespace. At
                          most 253 characters.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  encryption:
                    default: StartTLS
                    description: |-
                      How the connection is encrypted. StartTLS requires the server to offer STARTTLS, TLS encrypts from the start of
                      the connection, and None sends plaintext and allows no login. Defaults to StartTLS.
                    enum:
                    - StartTLS
                    - TLS
                    - None
                    type: string
                  from:
                    description: The sender address, such as "Shop <hello@shop.example>".
                      At most 512 characters.
                    maxLength: 512
                    type: string
                  html:
                    description: A Go template for the HTML body. Every interpolated
                      value is escaped. At most 131072 characters.
                    maxLength: 131072
                    minLength: 1
                    type: string
                  secretRef:
                    description: A Secret with the keys username and password, for
                      SMTP authentication. By default, there is no login.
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
                  server:
                    description: |-
                      The SMTP server, as host:port. A private address must be listed in the Project's dispatch.allowPrivate. At most
                      260 characters.
                    maxLength: 260
                    type: string
                  subject:
                    description: A Go template for the subject, such as "Still thinking
                      about {{.payload.name}}?". At most 1024 characters.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  text:
                    description: A Go template for the plain-text body. At most 65536
                      characters.
                    maxLength: 65536
                    minLength: 1
                    type: string
                  toTrait:
                    default: email
                    description: |-
                      The trait that holds the recipient's address. A person is excluded unless a trusted source set it. At most 256
                      characters. Defaults to email.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - from
                - server
                - subject
                type: object
                x-kubernetes-validations:
                - message: at least one of the fields in [text html] must be set
                  rule: has(self.text)||has(self.html)
              expireAfter:
                default: 24h
                description: The age at which an undelivered message becomes a dead
                  letter. Defaults to 24h.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a whole number of up to nine digits and one of
                    s, m, h and d, such as 30d
                  rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
              haltAbove:
                default: 10000
                description: |-
                  The maximum number of messages that may be queued within one hour. Above it, delivery halts and messages stay
                  pending until someone runs `footfall deliveries release`. Capped and excluded messages do not count. At least 1.
                  Defaults to 10000.
                format: int64
                minimum: 1
                type: integer
              honorOptOut:
                description: |-
                  Excludes a person for whom one of the Project's optOutTraits is true at delivery time. Defaults to true for email,
                  and otherwise to false.
                type: boolean
              kafka:
                description: Delivers each message as a record in a Kafka topic.
                properties:
                  topic:
                    description: 'The name of the topic, which must exist: Footfall
                      does not create it. At most 249 characters.'
                    maxLength: 249
                    pattern: ^[A-Za-z0-9._-]+$
                    type: string
                required:
                - topic
                type: object
              rateLimit:
                description: Limits the rate of delivery attempts, across all dispatch
                  Pods. By default, there is no limit.
                properties:
                  per:
                    default: 1s
                    description: The length of the period. Defaults to 1s.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number of up to nine digits and one
                        of s, m, h and d, such as 30d
                      rule: self.matches('^[1-9][0-9]{0,8}[smhd]$')
                  times:
                    description: The maximum number of delivery attempts in each period.
                      At least 1.
                    format: int32
                    minimum: 1
                    type: integer
                required:
                - times
                type: object
              suspend:
                description: Stops delivery. Messages stay pending until delivery
                  resumes or they expire. Defaults to false.
                type: boolean
              webhook:
                description: Delivers each message as an HTTP POST request.
                properties:
                  signingSecretRef:
                    description: |-
                      The Secret key that holds a Standard Webhooks signing secret: whsec_ followed by base64. By default, requests are
                      not signed.
                    properties:
                      key:
                        description: The key in the Secret's data. At most 253 characters.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The name of a Secret in the same namespace. At
                          most 253 characters.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  url:
                    description: |-
                      The http or https URL, without credentials. A private address must be listed in the Project's
                      dispatch.allowPrivate. At most 2048 characters.
                    maxLength: 2048
                    minLength: 1
                    type: string
                required:
                - url
                type: object
            type: object
            x-kubernetes-validations:
            - message: exactly one of the fields in [webhook kafka email] must be
                set
              rule: (has(self.webhook)?1:0)+(has(self.kafka)?1:0)+(has(self.email)?1:0)
                == 1
          status:
            default: {}
            description: The observed state of the Destination, which the operator
              writes.
            properties:
              capped:
                description: The number of messages that exceeded `cap`. `footfall
                  deliveries retry --state capped` queues them again.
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
              dead:
                description: |-
                  The number of dead letters: messages that were permanently rejected or that expired. `footfall deliveries retry`
                  queues them again.
                format: int64
                type: integer
              delivered:
                description: The number of messages that the receiver accepted.
                format: int64
                type: integer
              dryRun:
                description: The number of messages that were recorded but not delivered
                  because of spec.dryRun.
                format: int64
                type: integer
              excluded:
                description: The number of messages whose person was outside `audience`,
                  had opted out, or had no trusted email address.
                format: int64
                type: integer
              lastError:
                description: The latest delivery error among the pending messages
                  and dead letters.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that the conditions describe.
                  It is -1 until the operator has reconciled the object.
                format: int64
                type: integer
              pending:
                description: The number of messages that are queued, awaiting a retry,
                  or blocked by a halt or a suspension.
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

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DestinationSpec defines where messages are delivered, and the limits on delivery. Set exactly one of webhook, kafka
// and email.
//
// +kubebuilder:validation:ExactlyOneOf=webhook;kafka;email
type DestinationSpec struct {
	// Delivers each message as an HTTP POST request.
	// +optional
	Webhook *Webhook `json:"webhook,omitempty"`
	// Delivers each message as a record in a Kafka topic.
	// +optional
	Kafka *KafkaTopic `json:"kafka,omitempty"`
	// Delivers each message as an email to the person that it is about.
	// +optional
	Email *Email `json:"email,omitempty"`
	// A condition that the person must meet at delivery time, such as traits.country == 'DE'. Other messages are
	// recorded as excluded. Defaults to everyone.
	// +optional
	Audience Expression `json:"audience,omitempty"`
	// Excludes a person for whom one of the Project's optOutTraits is true at delivery time. Defaults to true for email,
	// and otherwise to false.
	// +optional
	HonorOptOut *bool `json:"honorOptOut,omitempty"`
	// Limits the messages for each person, across all rules, triggers and sends. The excess is recorded as capped, and
	// does not count towards haltAbove. Defaults to 10 an hour for email, and otherwise to 100 an hour.
	// +optional
	Cap *Cap `json:"cap,omitempty"`
	// Limits the rate of delivery attempts, across all dispatch Pods. By default, there is no limit.
	// +optional
	RateLimit *RateLimit `json:"rateLimit,omitempty"`
	// The maximum number of messages that may be queued within one hour. Above it, delivery halts and messages stay
	// pending until someone runs `footfall deliveries release`. Capped and excluded messages do not count. At least 1.
	// Defaults to 10000.
	// +kubebuilder:default=10000
	// +kubebuilder:validation:Minimum=1
	// +optional
	HaltAbove int64 `json:"haltAbove,omitempty"`
	// The age at which an undelivered message becomes a dead letter. Defaults to 24h.
	// +kubebuilder:default="24h"
	// +optional
	ExpireAfter Duration `json:"expireAfter,omitempty"`
	// Records each message without delivering it. Such messages are not delivered later. Defaults to false.
	// +optional
	DryRun bool `json:"dryRun,omitempty"`
	// Stops delivery. Messages stay pending until delivery resumes or they expire. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Webhook is an HTTP endpoint that receives messages.
type Webhook struct {
	// The http or https URL, without credentials. A private address must be listed in the Project's
	// dispatch.allowPrivate. At most 2048 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`
	// The Secret key that holds a Standard Webhooks signing secret: whsec_ followed by base64. By default, requests are
	// not signed.
	// +optional
	SigningSecretRef *SecretKeyRef `json:"signingSecretRef,omitempty"`
}

// KafkaTopic is a topic in the Project's Kafka cluster that receives messages.
type KafkaTopic struct {
	// The name of the topic, which must exist: Footfall does not create it. At most 249 characters.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._-]+$`
	// +kubebuilder:validation:MaxLength=249
	Topic string `json:"topic"`
}

// Email configures an SMTP server and the templates of a message. Set text, html or both.
//
// +kubebuilder:validation:AtLeastOneOf=text;html
type Email struct {
	// The SMTP server, as host:port. A private address must be listed in the Project's dispatch.allowPrivate. At most
	// 260 characters.
	// +kubebuilder:validation:MaxLength=260
	Server string `json:"server"`
	// How the connection is encrypted. StartTLS requires the server to offer STARTTLS, TLS encrypts from the start of
	// the connection, and None sends plaintext and allows no login. Defaults to StartTLS.
	// +kubebuilder:default=StartTLS
	// +optional
	Encryption Encryption `json:"encryption,omitempty"`
	// The Secret key that holds the certificate authorities to trust, in PEM. Defaults to the public authorities.
	// +optional
	CASecretRef *SecretKeyRef `json:"caSecretRef,omitempty"`
	// A Secret with the keys username and password, for SMTP authentication. By default, there is no login.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// The sender address, such as "Shop <hello@shop.example>". At most 512 characters.
	// +kubebuilder:validation:MaxLength=512
	From string `json:"from"`
	// The trait that holds the recipient's address. A person is excluded unless a trusted source set it. At most 256
	// characters. Defaults to email.
	// +kubebuilder:default=email
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ToTrait string `json:"toTrait,omitempty"`
	// A Go template for the subject, such as "Still thinking about {{.payload.name}}?". At most 1024 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Subject string `json:"subject"`
	// A Go template for the plain-text body. At most 65536 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	Text string `json:"text,omitempty"`
	// A Go template for the HTML body. Every interpolated value is escaped. At most 131072 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=131072
	// +optional
	HTML string `json:"html,omitempty"`
}

// Encryption is the way in which a connection to an SMTP server is encrypted.
//
// +kubebuilder:validation:Enum=StartTLS;TLS;None
type Encryption string

// The values of Encryption.
const (
	StartTLS     Encryption = "StartTLS"
	ImplicitTLS  Encryption = "TLS"
	NoEncryption Encryption = "None"
)

// RateLimit limits the rate of delivery attempts. Attempts are spread evenly over the period.
type RateLimit struct {
	// The maximum number of delivery attempts in each period. At least 1.
	// +kubebuilder:validation:Minimum=1
	Times int32 `json:"times"`
	// The length of the period. Defaults to 1s.
	// +kubebuilder:default="1s"
	// +optional
	Per Duration `json:"per,omitempty"`
}

// Dispatch configures the worker that delivers messages to Destinations.
type Dispatch struct {
	Worker `json:",inline"`
	// The loopback, link-local and private targets that webhooks and email may connect to: IP addresses, CIDR ranges
	// such as 10.2.0.0/16, and host names such as crm.sales.svc. By default, none. At most 128 items, each of at most
	// 253 characters.
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	AllowPrivate []string `json:"allowPrivate,omitempty"`
}

// DestinationStatus counts a Destination's messages by state.
type DestinationStatus struct {
	Status `json:",inline"`
	// The number of messages that the receiver accepted.
	// +optional
	Delivered *int64 `json:"delivered,omitempty"`
	// The number of messages that are queued, awaiting a retry, or blocked by a halt or a suspension.
	// +optional
	Pending *int64 `json:"pending,omitempty"`
	// The number of dead letters: messages that were permanently rejected or that expired. `footfall deliveries retry`
	// queues them again.
	// +optional
	Dead *int64 `json:"dead,omitempty"`
	// The number of messages whose person was outside `audience`, had opted out, or had no trusted email address.
	// +optional
	Excluded int64 `json:"excluded,omitempty"`
	// The number of messages that exceeded `cap`. `footfall deliveries retry --state capped` queues them again.
	// +optional
	Capped int64 `json:"capped,omitempty"`
	// The number of messages that were recorded but not delivered because of spec.dryRun.
	// +optional
	DryRun int64 `json:"dryRun,omitempty"`
	// The latest delivery error among the pending messages and dead letters.
	// +optional
	LastError string `json:"lastError,omitempty"`
}

// Destination is a webhook, Kafka topic or email template to which rules and segments send messages.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Delivered",type=integer,JSONPath=`.status.delivered`
// +kubebuilder:printcolumn:name="Pending",type=integer,JSONPath=`.status.pending`
// +kubebuilder:printcolumn:name="Dead",type=integer,JSONPath=`.status.dead`
// +kubebuilder:printcolumn:name="Last Error",type=string,JSONPath=`.status.lastError`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Destination struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the Destination.
	Spec DestinationSpec `json:"spec"`
	// The observed state of the Destination, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status DestinationStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (d *Destination) CommonStatus() *Status { return &d.Status.Status }

// Suspended reports whether spec.suspend is true.
func (d *Destination) Suspended() bool { return d.Spec.Suspend }

// DestinationList is a list of Destinations.
//
// +kubebuilder:object:root=true
type DestinationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Destination `json:"items"`
}

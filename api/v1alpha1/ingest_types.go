package v1alpha1

// Ingest configures the worker that receives events from clients and writes them to Kafka.
type Ingest struct {
	Worker `json:",inline"`
	// Creates an Ingress for the ingest Service. By default, there is none.
	// +optional
	Ingress *Ingress `json:"ingress,omitempty"`
	// The CIDR ranges of your load balancers and proxies. The X-Forwarded-For header is used only from these addresses.
	// By default, none. At most 256 items, each of at most 64 characters.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=64
	// +listType=set
	// +optional
	TrustedProxies []string `json:"trustedProxies,omitempty"`
	// A GeoIP database with which ingest adds a location to each event, from the client's IP address. By default, no
	// location is added.
	// +optional
	Places *GeoIPDatabase `json:"places,omitempty"`
}

// GeoIPDatabase locates a MaxMind-format database. Each ingest Pod downloads it at startup and then daily.
type GeoIPDatabase struct {
	// The http or https URL of a .mmdb, .mmdb.gz or .tar.gz file of up to 256 MiB uncompressed. It must not contain
	// credentials. At most 2048 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`
	// The Secret key that holds the user name for HTTP Basic authentication. For MaxMind, this is the account ID.
	// +optional
	UsernameSecretRef *SecretKeyRef `json:"usernameSecretRef,omitempty"`
	// The Secret key that holds the password for HTTP Basic authentication. For MaxMind, this is the licence key.
	// +optional
	PasswordSecretRef *SecretKeyRef `json:"passwordSecretRef,omitempty"`
}

package v1alpha1

// Kafka configures the connection to a Kafka cluster, and the Project's topic in it.
//
// +kubebuilder:validation:XValidation:rule="has(self.topicPrefix) == has(oldSelf.topicPrefix)",message="topicPrefix cannot be changed"
type Kafka struct {
	// The bootstrap brokers, as host:port. From 1 to 32 items, each of at most 260 characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=260
	Brokers []string `json:"brokers"`
	// Enables TLS and verifies the brokers' certificates. Use {} if a public authority signed them. By default,
	// connections are not encrypted.
	// +optional
	TLS *TLS `json:"tls,omitempty"`
	// Enables SASL authentication with a user name and a password. By default, there is no login.
	// +optional
	SASL *SASL `json:"sasl,omitempty"`
	// Whether the operator creates and configures the topic. If false, the operator waits for the topic to exist, and
	// replicationFactor and retention have no effect. Defaults to true.
	// +optional
	ManageTopics *bool `json:"manageTopics,omitempty"`
	// The prefix of the names of topics and consumer groups. Immutable. Defaults to footfall.NAMESPACE. At most 200
	// characters.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._-]+$`
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	// +optional
	TopicPrefix string `json:"topicPrefix,omitempty"`
	// The number of partitions of the topic, which is also the maximum useful number of window Pods. Immutable. From 1
	// to 128. Defaults to 12.
	// +kubebuilder:default=12
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	// +optional
	Partitions int32 `json:"partitions,omitempty"`
	// The number of replicas of each partition, used when the topic is created. Defaults to 3, or to the number of
	// brokers if there are fewer. From 1 to 16.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	// +optional
	ReplicationFactor int32 `json:"replicationFactor,omitempty"`
	// How long Kafka keeps events. This is the longest ClickHouse outage that loses no events. Defaults to 7d.
	// +kubebuilder:default="7d"
	// +optional
	Retention Duration `json:"retention,omitempty"`
}

// ClickHouse configures the connection to a ClickHouse server or cluster, and the Project's database in it.
//
// +kubebuilder:validation:XValidation:rule="has(self.database) == has(oldSelf.database)",message="database cannot be changed"
// +kubebuilder:validation:XValidation:rule="has(self.cluster) == has(oldSelf.cluster)",message="cluster cannot be changed"
type ClickHouse struct {
	// The addresses of the native protocol, as host:port. They are tried in order. From 1 to 32 items, each of at most
	// 260 characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=260
	Addresses []string `json:"addresses"`
	// Enables TLS and verifies the server's certificate. Use {} if a public authority signed it. By default,
	// connections are not encrypted.
	// +optional
	TLS *TLS `json:"tls,omitempty"`
	// A Secret with the keys username and password. Without it, Footfall logs in as the user default with no password.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// The name of the database, which must be empty or created by Footfall. Immutable. Defaults to footfall_NAMESPACE,
	// with each hyphen replaced by an underscore. At most 100 characters.
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	// +optional
	Database string `json:"database,omitempty"`
	// The name of a cluster in the server's remote_servers. Events are distributed over its shards, and tables are
	// replicated if it has replicas. The addresses may then refer to any of its servers. Immutable. By default, one
	// server is used. At most 100 characters.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	// +optional
	Cluster string `json:"cluster,omitempty"`
}

// TLS configures the trusted certificate authorities and an optional client certificate. The server's certificate and
// host name are always verified.
//
// +kubebuilder:validation:XValidation:rule="has(self.certSecretRef) == has(self.keySecretRef)",message="certSecretRef and keySecretRef go together"
type TLS struct {
	// The Secret key that holds the certificate authorities to trust, in PEM. Defaults to the public authorities.
	// +optional
	CASecretRef *SecretKeyRef `json:"caSecretRef,omitempty"`
	// The Secret key that holds the client certificate followed by any intermediate certificates, in PEM. Requires
	// keySecretRef.
	// +optional
	CertSecretRef *SecretKeyRef `json:"certSecretRef,omitempty"`
	// The Secret key that holds the client certificate's unencrypted private key, in PEM. Requires certSecretRef.
	// +optional
	KeySecretRef *SecretKeyRef `json:"keySecretRef,omitempty"`
}

// SASL configures authentication to Kafka. Set exactly one of username and usernameSecretRef.
//
// +kubebuilder:validation:XValidation:rule="has(self.username) != has(self.usernameSecretRef)",message="needs exactly one of username and usernameSecretRef"
type SASL struct {
	// The SASL mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. PLAIN sends the password itself, so use it only with
	// tls.
	// +kubebuilder:validation:Enum=PLAIN;SCRAM-SHA-256;SCRAM-SHA-512
	Mechanism string `json:"mechanism"`
	// The user name. At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Username string `json:"username,omitempty"`
	// The Secret key that holds the user name, as an alternative to `username`.
	// +optional
	UsernameSecretRef *SecretKeyRef `json:"usernameSecretRef,omitempty"`
	// The Secret key that holds the password.
	PasswordSecretRef SecretKeyRef `json:"passwordSecretRef"`
}

package project

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// SecretRefs maps the name of a worker's environment variable to the Secret key that provides its value.
type SecretRefs map[string]v1alpha1.SecretKeyRef

// addIfSet maps variable to ref, unless ref is nil.
func (r SecretRefs) addIfSet(variable string, ref *v1alpha1.SecretKeyRef) {
	if ref != nil {
		r[variable] = *ref
	}
}

// addTLS adds the Secret keys of tlsSpec, which may be nil, under variables that start with prefix.
func (r SecretRefs) addTLS(prefix string, tlsSpec *v1alpha1.TLS) {
	if tlsSpec == nil {
		return
	}
	r.addIfSet(prefix+caSuffix, tlsSpec.CASecretRef)
	r.addIfSet(prefix+certSuffix, tlsSpec.CertSecretRef)
	r.addIfSet(prefix+keySuffix, tlsSpec.KeySecretRef)
}

// The environment variable of a credential is named by a prefix for the store and a suffix for the credential.
const (
	kafkaPrefix      = "FOOTFALL_KAFKA_"
	clickHousePrefix = "FOOTFALL_CLICKHOUSE_"

	usernameSuffix = "USERNAME"
	passwordSuffix = "PASSWORD"
	caSuffix       = "CA"
	certSuffix     = "CERT"
	keySuffix      = "KEY"
)

// ListKafkaSecretRefs returns the variables that KafkaConfig looks up.
func (s *Settings) ListKafkaSecretRefs() SecretRefs {
	refs := SecretRefs{}
	refs.addTLS(kafkaPrefix, s.Kafka.TLS)
	if sasl := s.Kafka.SASL; sasl != nil {
		refs.addIfSet(kafkaPrefix+usernameSuffix, sasl.UsernameSecretRef)
		refs[kafkaPrefix+passwordSuffix] = sasl.PasswordSecretRef
	}
	return refs
}

// ListClickHouseSecretRefs returns the variables that ClickHouseConfig looks up.
func (s *Settings) ListClickHouseSecretRefs() SecretRefs {
	refs := SecretRefs{}
	refs.addTLS(clickHousePrefix, s.ClickHouse.TLS)
	if ref := s.ClickHouse.SecretRef; ref != nil {
		refs[clickHousePrefix+usernameSuffix] = v1alpha1.SecretKeyRef{Name: ref.Name, Key: "username"}
		refs[clickHousePrefix+passwordSuffix] = v1alpha1.SecretKeyRef{Name: ref.Name, Key: "password"}
	}
	return refs
}

// KafkaConfig returns the configuration of the Project's Kafka client. getSecret returns the value of a variable from
// ListKafkaSecretRefs. An error names the spec's field, and never contains a Secret's value.
func (s *Settings) KafkaConfig(getSecret func(variable string) string) (kafka.Config, error) {
	getCredential := newCredentialLookup(kafkaPrefix, getSecret)
	tlsConfig, err := newTLSConfig(s.Kafka.TLS, getCredential)
	if err != nil {
		return kafka.Config{}, fmt.Errorf("spec.kafka.tls.%w", err)
	}
	config := kafka.Config{
		Brokers:    s.Kafka.Brokers,
		Prefix:     cmp.Or(s.Kafka.TopicPrefix, "footfall."+s.Namespace),
		Partitions: int(s.Kafka.Partitions),
		TLS:        tlsConfig,
	}
	sasl := s.Kafka.SASL
	if sasl == nil {
		return config, nil
	}

	username := cmp.Or(sasl.Username, getCredential(usernameSuffix))
	password := getCredential(passwordSuffix)
	if username == "" || password == "" {
		return kafka.Config{}, errors.New("spec.kafka.sasl: the username or the password is empty")
	}
	config.SASL, err = kafka.NewSASLMechanism(sasl.Mechanism, username, password)
	if err != nil {
		return kafka.Config{}, fmt.Errorf("spec.kafka.sasl: %w", err)
	}
	return config, nil
}

// ClickHouseConfig returns the configuration of the Project's database connection. getSecret returns the value of a
// variable from ListClickHouseSecretRefs. An error names the spec's field, and never contains a Secret's value.
func (s *Settings) ClickHouseConfig(getSecret func(variable string) string) (clickhouse.Config, error) {
	getCredential := newCredentialLookup(clickHousePrefix, getSecret)
	tlsConfig, err := newTLSConfig(s.ClickHouse.TLS, getCredential)
	if err != nil {
		return clickhouse.Config{}, fmt.Errorf("spec.clickhouse.tls.%w", err)
	}
	return clickhouse.Config{
		Addresses: s.ClickHouse.Addresses,
		Cluster:   s.ClickHouse.Cluster,
		Database:  s.Database(),
		Username:  getCredential(usernameSuffix),
		Password:  getCredential(passwordSuffix),
		TLS:       tlsConfig,
	}, nil
}

// credentialLookup returns one store's credential by the suffix of its variable.
type credentialLookup func(suffix string) string

// newCredentialLookup returns a lookup of the variables that start with prefix. It trims their line endings.
func newCredentialLookup(prefix string, getSecret func(variable string) string) credentialLookup {
	return func(suffix string) string {
		return TrimLineEnding(getSecret(prefix + suffix))
	}
}

// newTLSConfig returns the client configuration for tlsSpec, or nil if tlsSpec is nil. An error starts with the name of
// a field of tlsSpec.
func newTLSConfig(tlsSpec *v1alpha1.TLS, getCredential credentialLookup) (*tls.Config, error) {
	if tlsSpec == nil {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ref := tlsSpec.CASecretRef; ref != nil {
		config.RootCAs = x509.NewCertPool()
		hasCertificate := config.RootCAs.AppendCertsFromPEM([]byte(getCredential(caSuffix)))
		if !hasCertificate {
			return nil, fmt.Errorf("caSecretRef: key %q of Secret %q holds no certificate in PEM", ref.Key, ref.Name)
		}
	}
	if tlsSpec.CertSecretRef != nil {
		certificate, err := tls.X509KeyPair([]byte(getCredential(certSuffix)), []byte(getCredential(keySuffix)))
		if err != nil {
			return nil, fmt.Errorf(
				"certSecretRef and keySecretRef: not a certificate and its unencrypted key, in PEM: %w", err)
		}
		// With config.Certificates, crypto/tls would omit a certificate whose issuer the server does not list. The
		// server would then misleadingly report a missing certificate instead of an untrusted one.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &certificate, nil
		}
	}
	return config, nil
}

// TrimLineEnding removes the trailing line ending that an editor or `echo` adds to a Secret's value.
func TrimLineEnding(secret string) string {
	return strings.TrimRight(secret, "\r\n")
}

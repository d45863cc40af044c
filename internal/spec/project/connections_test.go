package project

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

// Valid TLS and SASL credentials are accepted. The error for an invalid one names the field and omits the secret.
func TestKafkaConfig_Credentials(t *testing.T) {
	const secret = "s3cr3t"
	authority := sandboxtest.NewCertificateAuthority(t)
	certificate, key := authority.IssueClientCertificate(t, "shop")
	ref := &v1alpha1.SecretKeyRef{Name: "user", Key: "k"}
	settings := Settings{ProjectSpec: v1alpha1.ProjectSpec{Kafka: v1alpha1.Kafka{
		TLS:  &v1alpha1.TLS{CASecretRef: ref, CertSecretRef: ref, KeySecretRef: ref},
		SASL: &v1alpha1.SASL{Mechanism: "SCRAM-SHA-512", UsernameSecretRef: ref, PasswordSecretRef: *ref},
	}}}
	validValues := map[string]string{
		"FOOTFALL_KAFKA_CA":       authority.PEM,
		"FOOTFALL_KAFKA_CERT":     certificate,
		"FOOTFALL_KAFKA_KEY":      key,
		"FOOTFALL_KAFKA_USERNAME": "shop",
		"FOOTFALL_KAFKA_PASSWORD": secret + "\n",
	}

	t.Run("valid", func(t *testing.T) {
		assert.DeepEqual(t, "variables",
			slices.Sorted(maps.Keys(settings.ListKafkaSecretRefs())), slices.Sorted(maps.Keys(validValues)))
		config, err := settings.KafkaConfig(func(variable string) string { return validValues[variable] })
		assert.NoError(t, err)
		assert.Equal(t, "InsecureSkipVerify", config.TLS.InsecureSkipVerify, false)
	})

	tests := []struct{ suffix, value, expectedErr string }{
		{suffix: "CA", value: secret, expectedErr: `tls.caSecretRef: key "k" of Secret "user" holds no certificate`},
		{suffix: "CERT", value: secret, expectedErr: "tls.certSecretRef and keySecretRef"},
		{suffix: "KEY", value: secret, expectedErr: "tls.certSecretRef and keySecretRef"},
		{suffix: "PASSWORD", value: "\n", expectedErr: "sasl: the username or the password is empty"},
		{suffix: "PASSWORD", value: secret + "\a", expectedErr: "a character that SCRAM forbids"},
		{suffix: "USERNAME", value: secret + "\a", expectedErr: "a character that SCRAM forbids"},
	}
	for _, test := range tests {
		t.Run("invalid "+test.suffix, func(t *testing.T) {
			values := maps.Clone(validValues)
			values["FOOTFALL_KAFKA_"+test.suffix] = test.value
			_, err := settings.KafkaConfig(func(variable string) string { return values[variable] })
			assert.Contains(t, err, "spec.kafka.", test.expectedErr)
			if strings.Contains(fmt.Sprint(err), secret) {
				t.Errorf("error %q contains the Secret's value", err)
			}
		})
	}
}

// The exception is constructed here, because the embedded ClickHouse aborts instead of sending it.
func TestAsHandshakeError_OmitsServerMessage(t *testing.T) {
	err := fmt.Errorf("handshake: %w", &driver.Exception{Code: 516, Message: "s3cr3t: Authentication failed"})
	assert.DeepEqual(t, "error", AsHandshakeError(err),
		&HandshakeError{Reason: "LoginRefused", Message: "the server refused the username or the password"})
}

// AsHandshakeError returns nil for an error that neither TLS nor the login caused.
func TestAsHandshakeError_OtherErrors(t *testing.T) {
	for _, err := range []error{nil, io.EOF, &driver.Exception{Code: 60}} {
		assert.Equal(t, fmt.Sprint("classification of ", err), AsHandshakeError(err), nil)
	}
}

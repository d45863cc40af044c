package sandboxtest

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	_ "embed" // for secure.properties
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"testing"

	kafkago "github.com/segmentio/kafka-go"

	"footfall.dev/footfall/sandbox/internal/kafka"
	"footfall.dev/footfall/sandbox/internal/pki"
	"footfall.dev/footfall/sandbox/internal/ports"
	"footfall.dev/footfall/test/assert"
)

// securePropertiesFormat enables TLS, SASL and ACLs. StartSecureKafka supplies its arguments.
//
//go:embed secure.properties
var securePropertiesFormat string

// SecureBroker is a broker with authentication and ACLs: a user may do only what AllowOperations has allowed. The
// listener at Addr needs no authentication and has all permissions, for test setup.
type SecureBroker struct {
	KafkaBroker
	// SASLAddr accepts PLAIN and SCRAM over TLS. MutualTLSAddr requires a client certificate.
	SASLAddr, MutualTLSAddr string
	// PlainUser is the only user of the PLAIN mechanism.
	PlainUser, PlainPassword string
	// Admin is a client of Addr, and so has all permissions.
	Admin *kafkago.Client
}

// StartSecureKafka starts an empty broker whose certificate is signed by ca, and which trusts the client certificates
// that ca signs.
func StartSecureKafka(t testing.TB, ca CertificateAuthority) SecureBroker {
	t.Helper()
	directory := t.TempDir()
	keyPair, err := ca.signer.Issue(pki.NewServerTemplate("broker"))
	assert.NoError(t, err)
	assert.NoError(t, keyPair.WriteFile(filepath.Join(directory, "broker.pem")))
	assert.NoError(t, os.WriteFile(filepath.Join(directory, "ca.pem"), ca.signer.PEM, 0o600))

	b := SecureBroker{PlainUser: "plain", PlainPassword: rand.Text()}
	var settings kafka.Settings
	assert.NoError(t, ports.Allocate(append(settings.Addresses(), &b.SASLAddr, &b.MutualTLSAddr)...))
	settings.ExtraProperties = fmt.Sprintf(securePropertiesFormat,
		settings.Broker, settings.Controller, b.SASLAddr, b.MutualTLSAddr, directory, b.PlainUser, b.PlainPassword)
	b.KafkaBroker = startKafka(t, settings)
	transport := &kafkago.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	b.Admin = &kafkago.Client{Addr: kafkago.TCP(b.Addr), Transport: transport}
	return b
}

// SetPassword creates user for SCRAM-SHA-256 and SCRAM-SHA-512, or changes its password. Open connections are
// unaffected.
func (b SecureBroker) SetPassword(t testing.TB, user, password string) {
	t.Helper()
	const iterations = 4096
	for mechanism, newHash := range map[kafkago.ScramMechanism]func() hash.Hash{
		kafkago.ScramMechanismSha256: sha256.New,
		kafkago.ScramMechanismSha512: sha512.New,
	} {
		salt := []byte(rand.Text())
		saltedPassword, err := pbkdf2.Key(newHash, password, salt, iterations, newHash().Size())
		assert.NoError(t, err)
		response, err := b.Admin.AlterUserScramCredentials(t.Context(), &kafkago.AlterUserScramCredentialsRequest{
			Upsertions: []kafkago.UserScramCredentialsUpsertion{{
				Name:           user,
				Mechanism:      mechanism,
				Iterations:     iterations,
				Salt:           salt,
				SaltedPassword: saltedPassword,
			}},
		})
		assert.NoError(t, err)
		assert.NoError(t, response.Results[0].Error)
	}
}

// AllowOperations creates ACLs that allow user to perform the given operations on every resource of resourceType
// (topics or groups) whose name starts with prefix.
func (b SecureBroker) AllowOperations(
	t testing.TB, user string, resourceType kafkago.ResourceType, prefix string, operations ...kafkago.ACLOperationType,
) {
	t.Helper()
	for _, operation := range operations {
		response, err := b.Admin.CreateACLs(t.Context(), &kafkago.CreateACLsRequest{ACLs: []kafkago.ACLEntry{{
			ResourceType:        resourceType,
			ResourceName:        prefix,
			ResourcePatternType: kafkago.PatternTypePrefixed,
			Principal:           "User:" + user,
			Host:                "*",
			Operation:           operation,
			PermissionType:      kafkago.ACLPermissionTypeAllow,
		}}})
		assert.NoError(t, err)
		assert.NoError(t, response.Errors[0])
	}
}

package sandboxtest

import (
	"crypto/tls"
	"testing"

	"footfall.dev/footfall/sandbox/internal/pki"
	"footfall.dev/footfall/sandbox/internal/relay"
	"footfall.dev/footfall/test/assert"
)

// CertificateAuthority signs the certificates of a test's servers and clients.
type CertificateAuthority struct {
	// PEM is the authority's certificate.
	PEM    string
	signer *pki.Authority
}

// NewCertificateAuthority generates a self-signed authority.
func NewCertificateAuthority(t testing.TB) CertificateAuthority {
	t.Helper()
	signer, err := pki.NewAuthority("footfall-test")
	assert.NoError(t, err)
	return CertificateAuthority{PEM: string(signer.PEM), signer: signer}
}

// IssueClientCertificate returns a certificate and its key, in PEM. Its Kafka principal is CN=name.
func (ca CertificateAuthority) IssueClientCertificate(t testing.TB, name string) (cert, key string) {
	t.Helper()
	keyPair, err := ca.signer.Issue(pki.NewClientTemplate(name))
	assert.NoError(t, err)
	return string(keyPair.Cert), string(keyPair.Key)
}

// StartTLSProxy starts a proxy that terminates TLS and forwards to addr, and returns the proxy's address. It is for
// ClickHouse, whose embedded build cannot listen with TLS.
func (ca CertificateAuthority) StartTLSProxy(t testing.TB, addr string) string {
	t.Helper()
	keyPair, err := ca.signer.Issue(pki.NewServerTemplate("relay"))
	assert.NoError(t, err)
	cert, err := tls.X509KeyPair(keyPair.Cert, keyPair.Key)
	assert.NoError(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{cert}})
	assert.NoError(t, err)
	proxy := relay.Serve(listener, func() []string { return []string{addr} })
	t.Cleanup(proxy.Close)
	return proxy.Addr()
}

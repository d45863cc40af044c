// Package pki issues TLS certificates for the sandbox's servers on loopback, and for their clients.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"slices"
	"time"
)

// Authority is a self-signed certificate authority. Its private key is never written to disk.
type Authority struct {
	// PEM is the authority's certificate.
	PEM  []byte
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// KeyPair is a certificate and its private key, both in PEM.
type KeyPair struct{ Cert, Key []byte }

// WriteFile writes the certificate and the key to one file at path, which only its owner can read.
func (p KeyPair) WriteFile(path string) error {
	return os.WriteFile(path, slices.Concat(p.Cert, p.Key), 0o600)
}

// NewAuthority generates an authority with commonName.
func NewAuthority(commonName string) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generating the key of authority %q: %w", commonName, err)
	}
	cert := NewTemplate(pkix.Name{CommonName: commonName})
	cert.IsCA = true
	cert.KeyUsage = x509.KeyUsageCertSign
	ca := &Authority{key: key, cert: cert}
	ca.PEM, err = ca.signCertificate(cert, key)
	if err != nil {
		return nil, err
	}
	return ca, nil
}

// NewTemplate returns the template of a certificate that is valid for ten years.
func NewTemplate(subject pkix.Name, usages ...x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{
		Subject:               subject,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           usages,
		BasicConstraintsValid: true,
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(10, 0, 0),
	}
}

// NewServerTemplate returns the template for a server at 127.0.0.1. The certificate is valid for a client too.
func NewServerTemplate(commonName string) *x509.Certificate {
	template := NewTemplate(pkix.Name{CommonName: commonName}, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
	template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	return template
}

// NewClientTemplate returns the template for the user userName, who is a member of groups.
func NewClientTemplate(userName string, groups ...string) *x509.Certificate {
	return NewTemplate(pkix.Name{CommonName: userName, Organization: groups}, x509.ExtKeyUsageClientAuth)
}

// Issue generates a key, and signs a certificate for it from template.
func (ca *Authority) Issue(template *x509.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, fmt.Errorf("generating the key of %s: %w", template.Subject, err)
	}
	certPEM, err := ca.signCertificate(template, key)
	if err != nil {
		return KeyPair{}, err
	}
	// Kafka reads only PKCS #8.
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("encoding the key of %s: %w", template.Subject, err)
	}
	return KeyPair{Cert: certPEM, Key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}, nil
}

// signCertificate returns, in PEM, a certificate from template for the public part of key.
func (ca *Authority) signCertificate(template *x509.Certificate, key *ecdsa.PrivateKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, fmt.Errorf("signing the certificate of %s: %w", template.Subject, err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}

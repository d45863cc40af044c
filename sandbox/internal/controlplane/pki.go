package controlplane

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"footfall.dev/footfall/sandbox/internal/pki"
)

// The files in ControlPlane.DataDirectory. Each but caFile has a certificate and its key.
const (
	// caFile has only the authority's certificate. Its key is discarded, so no more certificates can be issued.
	caFile = "ca.pem"
	// serverFile identifies every server, and also the API server as a client of etcd and of the node.
	serverFile = "server.pem"
	// adminFile identifies a member of system:masters.
	adminFile = "admin.pem"
	// signerFile has the key that signs ServiceAccount tokens.
	signerFile = "signer.pem"
)

// ensureCertificates writes the certificate files to directory, unless an earlier start did.
func ensureCertificates(directory string) error {
	if _, err := os.Stat(filepath.Join(directory, caFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ca, err := pki.NewAuthority("footfall-sandbox")
	if err != nil {
		return err
	}
	for fileName, template := range map[string]*x509.Certificate{
		serverFile: pki.NewServerTemplate(apiServerName),
		adminFile:  pki.NewClientTemplate("admin", "system:masters"),
		signerFile: pki.NewTemplate(pkix.Name{CommonName: "signer"}, x509.ExtKeyUsageCodeSigning),
	} {
		keyPair, err := ca.Issue(template)
		if err != nil {
			return err
		}
		if err := keyPair.WriteFile(filepath.Join(directory, fileName)); err != nil {
			return err
		}
	}
	// caFile is written last, because it marks the set as complete.
	return os.WriteFile(filepath.Join(directory, caFile), ca.PEM, 0o600)
}

// loadTLSConfig returns a configuration that presents the certificate in serverFile, and requires the same one from its
// peer. It serves both for clients of the control plane's servers and for the node's kubelet port.
func loadTLSConfig(directory string) (*tls.Config, error) {
	path := filepath.Join(directory, serverFile)
	certificate, err := tls.LoadX509KeyPair(path, path)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", path, err)
	}
	pinned := x509.NewCertPool()
	pinned.AddCert(certificate.Leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{certificate},
		MinVersion:   tls.VersionTLS12,
		RootCAs:      pinned,
		ClientCAs:    pinned,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}, nil
}

package stack

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"footfall.dev/footfall/test/assert"
)

// SMTPCredential is both the username and the password that an SMTPServer accepts.
const SMTPCredential = "smtp-user"

// rejectionCodes maps the local part of a recipient address to the SMTP code with which an SMTPServer rejects it.
var rejectionCodes = map[string]int{"gone": 550, "busy": 451}

// Email is one message that an SMTPServer has accepted.
type Email struct {
	From string
	To   []string
	// Data is the content of the DATA command: the headers and the body.
	Data string
	// Encrypted and Authenticated describe the connection that delivered the message.
	Encrypted, Authenticated bool
}

// SMTPServer is an SMTP server on loopback that records every message. It rejects the recipient gone@ permanently, and
// busy@ temporarily.
type SMTPServer struct {
	Address string
	// CA is the server's self-signed certificate, in PEM.
	CA string

	mu     sync.Mutex
	emails []Email
}

// NewSMTPServer starts a server, and stops it when the test ends. encryption is "StartTLS" or "TLS", as in a
// Destination's spec; with any other value the server offers no encryption.
func NewSMTPServer(t testing.TB, encryption string) *SMTPServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	// httptest exposes its certificate for loopback only through a started server.
	certificateSource := httptest.NewTLSServer(nil)
	certificateSource.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateSource.Certificate().Raw})

	s := &SMTPServer{Address: listener.Addr().String(), CA: string(certificate)}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		_, encrypted := conn.TLSConnectionState()
		return &smtpSession{server: s, email: Email{Encrypted: encrypted}}, nil
	}))
	tlsConfig := &tls.Config{Certificates: certificateSource.TLS.Certificates}
	switch encryption {
	case "StartTLS":
		server.TLSConfig = tlsConfig
	case "TLS":
		listener = tls.NewListener(listener, tlsConfig)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return s
}

// Emails returns every message so far, in order of arrival.
func (s *SMTPServer) Emails() []Email {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.emails)
}

// smtpSession implements smtp.AuthSession for one connection. email is the message being received.
type smtpSession struct {
	server *SMTPServer
	email  Email
}

func (s *smtpSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *smtpSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, username, password string) error {
		s.email.Authenticated = username == SMTPCredential && password == SMTPCredential
		if !s.email.Authenticated {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *smtpSession) Mail(from string, _ *smtp.MailOptions) error {
	s.email.From = from
	return nil
}

func (s *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	localPart, _, _ := strings.Cut(to, "@")
	if code, rejected := rejectionCodes[localPart]; rejected {
		return &smtp.SMTPError{Code: code, Message: "not for " + to}
	}
	s.email.To = append(s.email.To, to)
	return nil
}

func (s *smtpSession) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	s.email.Data = string(data)
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.emails = append(s.server.emails, s.email)
	return nil
}

func (s *smtpSession) Reset() { s.email.To = nil }

func (s *smtpSession) Logout() error { return nil }

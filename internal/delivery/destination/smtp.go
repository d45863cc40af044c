package destination

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"unicode"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/egress"
)

// maxConcurrentEmails is below the connection limit that mail providers commonly enforce.
const maxConcurrentEmails = 4

// smtpStage is a stage of an SMTP session, at which the server can reject an email.
type smtpStage struct {
	// name is what the server rejected, for the error message.
	name string
	// isMessageSpecific is true if a 5xx reply concerns this one message, and so is a permanent failure. At the other
	// stages the user can end the rejections by fixing the spec, so the message is retried.
	isMessageSpecific bool
}

var (
	stageConnect   = smtpStage{name: "the connection"}
	stageAuth      = smtpStage{name: "the login"}
	stageMailFrom  = smtpStage{name: "the sender"}
	stageRecipient = smtpStage{name: "the recipient", isMessageSpecific: true}
	stageData      = smtpStage{name: "the message", isMessageSpecific: true}
)

// smtpSender is a Sender that opens one SMTP connection for each email.
type smtpSender struct {
	*emailRenderer
	spec         *v1alpha1.Email
	egressPolicy egress.Policy
	tlsConfig    *tls.Config
	// username and password are empty if the server needs no authentication.
	username, password string
}

// getCredentialRefs returns the two keys of the Secret in spec.secretRef, or nil for both if there is none.
func getCredentialRefs(spec *v1alpha1.Email) (username, password *v1alpha1.SecretKeyRef) {
	if spec.SecretRef == nil {
		return nil, nil
	}
	username = &v1alpha1.SecretKeyRef{Name: spec.SecretRef.Name, Key: "username"}
	password = &v1alpha1.SecretKeyRef{Name: spec.SecretRef.Name, Key: "password"}
	return username, password
}

// newSMTPSender reads the CA certificate and the credentials from their Secrets, and fails if one is missing or
// invalid. It opens no connection.
func newSMTPSender(spec *v1alpha1.Email, renderer *emailRenderer, options SenderOptions) (Sender, error) {
	// Compile has validated spec.Server.
	host, _, _ := net.SplitHostPort(spec.Server)
	s := &smtpSender{
		emailRenderer: renderer,
		spec:          spec,
		egressPolicy:  options.EgressPolicy,
		tlsConfig:     &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12},
	}
	if ref := spec.CASecretRef; ref != nil {
		s.tlsConfig.RootCAs = x509.NewCertPool()
		hasCertificate := s.tlsConfig.RootCAs.AppendCertsFromPEM([]byte(options.readSecret(ref)))
		if !hasCertificate {
			return nil, fmt.Errorf("spec.email.caSecretRef: key %q of Secret %q holds no certificate in PEM",
				ref.Key, ref.Name)
		}
	}
	if usernameRef, passwordRef := getCredentialRefs(spec); usernameRef != nil {
		s.username = options.readSecret(usernameRef)
		s.password = options.readSecret(passwordRef)
		if s.username == "" || s.password == "" {
			return nil, errors.New("spec.email.secretRef: the username or the password is empty")
		}
	}
	return s, nil
}

func (*smtpSender) MaxConcurrency() int { return maxConcurrentEmails }

func (*smtpSender) Close() {}

// Send implements Sender. It runs one complete SMTP session, on a new connection.
func (s *smtpSender) Send(ctx context.Context, message OutboundMessage, body []byte) error {
	conn, err := s.egressPolicy.Dial(ctx, "tcp", s.spec.Server)
	if err != nil {
		return redactTransportError(ctx, err)
	}
	closeConn := func() { _ = conn.Close() }
	defer closeConn()
	// The SMTP client takes no context, so closing the connection is what interrupts it.
	stopWatching := context.AfterFunc(ctx, closeConn)
	defer stopWatching()

	client, err := s.startSession(conn)
	if err != nil {
		return redactSMTPError(ctx, stageConnect, err)
	}
	if err := s.authenticate(client); err != nil {
		return redactSMTPError(ctx, stageAuth, err)
	}
	needsUTF8 := strings.ContainsFunc(s.from.Address+message.Address, func(r rune) bool { return r > unicode.MaxASCII })
	supportsUTF8, _ := client.Extension("SMTPUTF8")
	if needsUTF8 && !supportsUTF8 {
		return &SendError{Reason: "the server takes only addresses in ASCII", Permanent: true}
	}
	if err := client.Mail(s.from.Address, &smtp.MailOptions{UTF8: needsUTF8}); err != nil {
		return redactSMTPError(ctx, stageMailFrom, err)
	}
	if err := client.Rcpt(message.Address, nil); err != nil {
		return redactSMTPError(ctx, stageRecipient, err)
	}
	if err := sendData(client, body); err != nil {
		return redactSMTPError(ctx, stageData, err)
	}
	// The server has accepted the email, so a failed QUIT is irrelevant.
	_ = client.Quit()
	return nil
}

// startSession returns an SMTP client on conn, with the encryption of spec.email.encryption. The client defers the TLS
// handshake and the greeting to its first command, so a NOOP is sent to surface their errors.
func (s *smtpSender) startSession(conn net.Conn) (*smtp.Client, error) {
	var client *smtp.Client
	switch s.spec.Encryption {
	case v1alpha1.NoEncryption:
		client = smtp.NewClient(conn)
	case v1alpha1.ImplicitTLS:
		client = smtp.NewClient(tls.Client(conn, s.tlsConfig))
	default:
		var err error
		client, err = smtp.NewClientStartTLS(conn, s.tlsConfig)
		// The library has no typed error for this case.
		if err != nil && strings.Contains(err.Error(), "doesn't support STARTTLS") {
			return nil, &SendError{Reason: "the server does not offer STARTTLS; see spec.email.encryption"}
		}
		if err != nil {
			return nil, err
		}
	}
	return client, client.Noop()
}

// authenticate logs in with PLAIN, or with LOGIN if the server offers only that. It does nothing if s has no
// credentials.
func (s *smtpSender) authenticate(client *smtp.Client) error {
	if s.username == "" {
		return nil
	}
	if client.SupportsAuth(sasl.Login) && !client.SupportsAuth(sasl.Plain) {
		return client.Auth(sasl.NewLoginClient(s.username, s.password))
	}
	return client.Auth(sasl.NewPlainClient("", s.username, s.password))
}

// sendData sends body with the DATA command.
func sendData(client *smtp.Client, body []byte) error {
	writer, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := bytes.NewReader(body).WriteTo(writer); err != nil {
		return err
	}
	return writer.Close()
}

// redactSMTPError converts an error at stage into one that is safe to show in status. It keeps a reply's code and drops
// its message, which often quotes the recipient's address.
func redactSMTPError(ctx context.Context, stage smtpStage, err error) error {
	if reply, ok := errors.AsType[*smtp.SMTPError](err); ok {
		return &SendError{
			Reason:    fmt.Sprintf("the server refused %s with %d", stage.name, reply.Code),
			Permanent: stage.isMessageSpecific && reply.Code >= 500,
			// The code 421 means that the server is unavailable.
			MessageSpecific: stage.isMessageSpecific && reply.Code != 421,
		}
	}
	if sendErr, ok := errors.AsType[*SendError](err); ok {
		return sendErr
	}
	return redactTransportError(ctx, err)
}

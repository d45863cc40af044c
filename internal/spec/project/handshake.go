package project

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// The values of HandshakeError.Reason.
const (
	reasonTLSFailed    = "TLSFailed"
	reasonLoginRefused = "LoginRefused"
)

// HandshakeError means that Kafka or ClickHouse was reachable, but the TLS handshake or the login failed.
type HandshakeError struct {
	// Reason is a valid reason for a Kubernetes condition.
	Reason string
	// Message contains no credentials, unlike some of the servers' own messages.
	Message string
}

func (e *HandshakeError) Error() string { return e.Message }

// AsHandshakeError classifies err, an error from Kafka or ClickHouse. It returns nil unless TLS or the login caused it.
func AsHandshakeError(err error) *HandshakeError {
	if message := describeTLSError(err); message != "" {
		return &HandshakeError{Reason: reasonTLSFailed, Message: message}
	}
	if kafka.IsAuthenticationError(err) || clickhouse.IsAuthenticationError(err) {
		return &HandshakeError{Reason: reasonLoginRefused, Message: "the server refused the username or the password"}
	}
	if kafka.IsUnsupportedMechanismError(err) {
		return &HandshakeError{
			Reason:  reasonLoginRefused,
			Message: "the listener on this port does not support this sasl.mechanism",
		}
	}
	return nil
}

// describeTLSError returns a message for the user if err is a failed TLS handshake, and otherwise "".
func describeTLSError(err error) string {
	if verificationErr, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf(
			"the server's certificate is not trusted (%v); check tls.caSecretRef and the address", verificationErr.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS on this port"
	}
	// crypto/tls reports an alert from the peer as a net.OpError with this Op.
	if alertErr, ok := errors.AsType[*net.OpError](err); ok && alertErr.Op == "remote error" {
		return fmt.Sprintf("the server refused the connection (%v); check tls.certSecretRef", alertErr.Err)
	}
	return ""
}

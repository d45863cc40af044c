package kafka

import (
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

// NewSASLMechanism returns the value of Config.SASL for the mechanism called name. Its error never contains username or
// password.
func NewSASLMechanism(name, username, password string) (sasl.Mechanism, error) {
	if name == "PLAIN" {
		return plain.Mechanism{Username: username, Password: password}, nil
	}
	for _, algorithm := range []scram.Algorithm{scram.SHA256, scram.SHA512} {
		if algorithm.Name() != name {
			continue
		}
		mechanism, err := scram.Mechanism(algorithm, username, password)
		if err != nil {
			// err is not wrapped, because its message quotes the password.
			return nil, errors.New(
				"the username or the password has a character that SCRAM forbids, such as a control character")
		}
		return mechanism, nil
	}
	return nil, fmt.Errorf("the mechanism %q is not one of PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512", name)
}

// IsAuthenticationError reports whether a broker rejected the username or the password.
func IsAuthenticationError(err error) bool { return errors.Is(err, kafkago.SASLAuthenticationFailed) }

// IsUnsupportedMechanismError reports whether the listener does not support the SASL mechanism, or SASL at all.
func IsUnsupportedMechanismError(err error) bool {
	return errors.Is(err, kafkago.UnsupportedSASLMechanism) || errors.Is(err, kafkago.IllegalSASLState)
}

// IsAuthorizationError reports whether a broker rejected a request because the user lacks an ACL.
func IsAuthorizationError(err error) bool {
	return errors.Is(err, kafkago.TopicAuthorizationFailed) ||
		errors.Is(err, kafkago.GroupAuthorizationFailed) ||
		errors.Is(err, kafkago.ClusterAuthorizationFailed)
}

// DescribeRequiredACLs lists the ACLs that the user needs, for an error message. managesTopics is true if the operator
// creates and configures the topic.
func (c *Client) DescribeRequiredACLs(managesTopics bool) string {
	operations := "Read and Write"
	if managesTopics {
		operations = "Read, Write, Create and AlterConfigs"
	}
	return fmt.Sprintf("%s on topic %s and on topic %s, and Read on the groups that start with %q",
		operations, c.topic, c.config.Prefix+removalTopicSuffix, c.config.Prefix+".")
}

// CheckWritePermission returns an error if the ACLs forbid writing to the topic. It returns nil after any other
// failure, even if Kafka is unreachable. It writes nothing: it sends a produce request with acks=2, which a broker
// rejects as invalid, but only after it has checked the ACLs.
func (c *Client) CheckWritePermission(ctx context.Context) error {
	response, err := c.api.Produce(ctx, &kafkago.ProduceRequest{
		Topic:        c.topic,
		RequiredAcks: 2,
		Records:      protocol.NewRecordReader(protocol.Record{}),
	})
	if err == nil && IsAuthorizationError(response.Error) {
		return fmt.Errorf("writing to topic %s: %w", c.topic, response.Error)
	}
	// Any other outcome says nothing about the ACLs.
	return nil
}

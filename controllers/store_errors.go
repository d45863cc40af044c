package controllers

import (
	"errors"
	"fmt"
	"io"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// wrapClickHouseError prefixes err with "ClickHouse". An unusable database becomes a stalled error, one that only the
// user can resolve, and a TLS or login failure becomes a waiting error. It returns nil for nil.
func wrapClickHouseError(err error) error {
	return wrapStoreError("ClickHouse", err, clickhouse.ErrUnusable)
}

// wrapKafkaError prefixes err with "Kafka". A wrong partition count becomes a stalled error. A missing topic or ACL,
// and a TLS or login failure, become a waiting error, which is reported without a retry by backoff. It returns nil for
// nil.
func (p *projectScope) wrapKafkaError(err error) error {
	switch {
	case errors.Is(err, kafka.ErrTopicNotFound):
		return newWaitingError("MissingTopic", "Kafka: %v", err)
	case kafka.IsAuthorizationError(err):
		requiredACLs := p.stores.topic.DescribeRequiredACLs(p.settings.ManagesTopics())
		return newWaitingError("AccessDenied", "Kafka: the user needs %s; %v", requiredACLs, err)
	}
	return wrapStoreError("Kafka", err, kafka.ErrPartitionCount)
}

// wrapStoreError prefixes err with storeName and classifies it (see conditionError). It returns nil for nil, a stalled
// error if err wraps permanentErr, a waiting error for a TLS or login failure, and a transient error otherwise. A login
// failure does not stall, because during a rotation the Secret and the server never change at the same instant.
func wrapStoreError(storeName string, err, permanentErr error) error {
	if err == nil {
		return nil
	}
	if handshakeErr := project.AsHandshakeError(err); handshakeErr != nil {
		return newWaitingError(handshakeErr.Reason, "%s: %s", storeName, handshakeErr.Message)
	}
	if errors.Is(err, permanentErr) {
		return newStalledError("UnusableStore", fmt.Errorf("%s: %w", storeName, err))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf(
			"%s: the server closed the connection (%w); if it is up, it may require TLS or a login", storeName, err)
	}
	return fmt.Errorf("%s: %w", storeName, err)
}

package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// SessionTimeout is how long the partitions of a worker that died remain unassigned.
const SessionTimeout = 10 * time.Second

// groupMember identifies a member in one generation of a consumer group. The broker rejects a commit from a generation
// that has ended, which fences a previous owner of a partition.
type groupMember struct {
	groupID      string
	memberID     string
	generationID int
}

// JoinGroup distributes the topic's partition ids among the workers of role, until ctx is canceled. It calls
// onAssignment each time that this worker is assigned any, with a context that is canceled when they are revoked.
//
// No record is consumed, so the ids can stand for any division of work. There is no fencing: a worker that was paused
// can overlap with its successor.
func (c *Client) JoinGroup(
	ctx context.Context, role string, onAssignment func(ctx context.Context, partitions []int),
) error {
	return c.runGroupMember(ctx, c.config.Prefix+"."+role, func(ctx context.Context, _ groupMember, partitions []int) {
		onAssignment(ctx, partitions)
	})
}

// runGroupMember joins the consumer group groupID, and stays in it until ctx is canceled. It calls onAssignment in each
// generation that assigns it partitions, with a context that is canceled when the generation ends. A failure to join is
// logged and retried.
func (c *Client) runGroupMember(
	ctx context.Context, groupID string, onAssignment func(ctx context.Context, member groupMember, partitions []int),
) error {
	group, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
		ID:      groupID,
		Brokers: c.config.Brokers,
		// kafka-go's consumer groups do not use the transport, so TLS and SASL are set again.
		Dialer: &kafkago.Dialer{
			ClientID:      clientID,
			Timeout:       dialTimeout,
			TLS:           c.config.TLS,
			SASLMechanism: c.config.SASL,
		},
		Topics:            []string{c.topic},
		SessionTimeout:    SessionTimeout,
		RebalanceTimeout:  SessionTimeout,
		HeartbeatInterval: time.Second,
		JoinGroupBackoff:  time.Second,
	})
	if err != nil {
		return fmt.Errorf("configuring consumer group %s: %w", groupID, err)
	}
	for {
		generation, err := group.Next(ctx)
		if ctx.Err() != nil {
			return group.Close()
		}
		if err != nil {
			slog.Warn("cannot join the consumer group", "error", err)
			continue
		}
		member := groupMember{
			groupID:      generation.GroupID,
			memberID:     generation.MemberID,
			generationID: int(generation.ID),
		}
		var partitions []int
		for _, assignment := range generation.Assignments[c.topic] {
			partitions = append(partitions, assignment.ID)
		}
		slog.Info("joined the consumer group", "generation", generation.ID, "partitions", partitions)

		generation.Start(func(generationCtx context.Context) {
			assignmentCtx, cancel := context.WithCancel(generationCtx)
			defer cancel()
			if len(partitions) > 0 {
				onAssignment(assignmentCtx, member, partitions)
			}
			// Returning earlier would end the generation, and cause a rebalance.
			<-assignmentCtx.Done()
		})
	}
}

package controllers

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/realtime/stream"
)

// eventsLostConditionTTL is how long a Project keeps the EventsLost condition after Kafka dropped unstored records.
const eventsLostConditionTTL = 7 * 24 * time.Hour

// reportLag sets p.storedWatermark, p.topicProgress, the EventsLost condition and the gauges of the window workers'
// lag. The window workers copy events from Kafka to ClickHouse, and the stored watermark is the commit time up to which
// they have stored every partition. reportLag queries only Kafka, so it works during a ClickHouse outage.
func (p *projectScope) reportLag(ctx context.Context) error {
	progress, err := p.stores.topic.GetProgress(ctx, p.Clock.Now())
	if err != nil {
		return p.wrapKafkaError(err)
	}
	p.storedWatermark, err = p.stores.topic.GetStoredWatermark(ctx)
	if err != nil {
		return p.wrapKafkaError(err)
	}

	p.topicProgress = &progress
	p.result.gauges = append(p.result.gauges,
		newGauge(lagRecordsDesc, float64(progress.Lag), p.object.Namespace),
		newGauge(storedWatermarkDesc, float64(max(0, p.storedWatermark.Unix())), p.object.Namespace),
	)
	hasRecentLoss := p.Clock.Since(progress.Loss.DetectedAt) < eventsLostConditionTTL
	lossMessage := fmt.Sprintf(
		"Kafka dropped %d records before they were stored; raise kafka.retention above the longest outage",
		progress.Loss.RecordCount)
	p.setOrRemoveCondition(p.object, "EventsLost", hasRecentLoss, "OffsetsExpired", lossMessage)
	return nil
}

// reportRulesLag exports how far the rules worker is behind p.storedWatermark. The lag is not measured against the
// clock, because more rules Pods would not help while the window workers are behind. An error is only logged.
func (p *projectScope) reportRulesLag(ctx context.Context) {
	position, err := p.getRulesPosition(ctx)
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot read the rules worker's checkpoint", "error", err)
		return
	}
	p.rulesPosition = &position
	lag := max(0, p.storedWatermark.Sub(position))
	p.result.gauges = append(p.result.gauges, newGauge(rulesLagDesc, lag.Seconds(), p.object.Namespace))
}

// getRulesPosition returns the commit time from which a newly started rules worker would read events: the later of its
// checkpoint and the start of the oldest active server rule. Without such a rule, it is p.storedWatermark.
func (p *projectScope) getRulesPosition(ctx context.Context) (time.Time, error) {
	published, err := p.readPublishedKind(ctx, p.object.Namespace, v1alpha1.KindCEPRule)
	if err != nil {
		return time.Time{}, err
	}
	oldestStart := p.storedWatermark
	for _, rule := range published.Rules {
		if rule.Spec.RunOn == v1alpha1.OnServer && !rule.Since.IsZero() {
			oldestStart = timespan.Earlier(oldestStart, rule.Since)
		}
	}
	if oldestStart.Equal(p.storedWatermark) {
		return oldestStart, nil
	}

	allPartitions := stream.NewFullShard(p.stores.topic.PartitionCount())
	checkpoint, err := allPartitions.LoadCheckpoint(ctx, p.stores.db, stream.RulesCheckpoint)
	if err != nil {
		return time.Time{}, err
	}
	return timespan.Later(checkpoint.CommitTimestamp, oldestStart), nil
}

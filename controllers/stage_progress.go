package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/realtime/live"
	"footfall.dev/footfall/internal/spec/configstore"
)

// The functions in this file measure each stage's backlog from its durable checkpoints, so they work whether or not its
// worker runs. A commit timestamp is the time assigned to the batch that stored an event. The stored watermark is the
// commit timestamp up to which every partition is in ClickHouse.

// errNotMeasured means that an earlier step of the reconcile has not provided the data for a stage's backlog.
var errNotMeasured = errors.New("an earlier step of the reconcile did not run")

// newSingleBacklog returns the backlog of a stage that has one queue.
func newSingleBacklog(queue queueBacklog) stageBacklog {
	return stageBacklog{queues: []queueBacklog{queue}}
}

// formatCheckpointTime formats t with the precision of a commit timestamp.
func formatCheckpointTime(t time.Time) string {
	return t.UTC().Format(time.RFC3339Nano)
}

// measureSink returns the backlog of copying events from Kafka to ClickHouse: a queue for each partition that has
// unstored records. An empty partition also counts if its commit timestamp trails the others', because it holds back
// the stored watermark and thereby every later stage.
func (p *projectScope) measureSink(context.Context) (stageBacklog, error) {
	var latestCommit time.Time
	for _, partition := range p.topicProgress.Partitions {
		latestCommit = timespan.Later(latestCommit, partition.StoredUntil)
	}
	var backlog stageBacklog
	for _, partition := range p.topicProgress.Partitions {
		queue := queueBacklog{name: fmt.Sprint("partition ", partition.Partition)}
		commitLag := latestCommit.Sub(partition.StoredUntil)
		switch {
		case partition.Lag > 0:
			queue.checkpoint = fmt.Sprint("offset ", partition.Offset)
			queue.maxLag = p.Clock.Since(partition.LastRecordTime)
		case commitLag > pollInterval:
			queue.checkpoint = "stored until " + formatCheckpointTime(partition.StoredUntil)
			queue.maxLag = commitLag
		default:
			continue
		}
		backlog.queues = append(backlog.queues, queue)
	}
	return backlog, nil
}

// measureResolver returns the backlog of the stored links (pairs of ids that arrived together) that are not yet joined
// into people, and sets p.resolvedTo.
func (p *projectScope) measureResolver(ctx context.Context) (stageBacklog, error) {
	storedWatermark := timespan.Later(p.storedWatermark, time.Unix(0, 0))
	resolvedTo, _, err := identity.ReadProgress(ctx, p.stores.db.WithLowLatencySettings(), storedWatermark)
	if err != nil {
		return stageBacklog{}, err
	}
	p.resolvedTo = &resolvedTo
	return newCommitTimestampBacklog("links", resolvedTo, storedWatermark), nil
}

// measureRules returns the backlog of the rules worker, whose input ends where the resolver's output does. Time is an
// input too, since a rule can fire when no event arrives.
func (p *projectScope) measureRules(context.Context) (stageBacklog, error) {
	if p.rulesPosition == nil || p.resolvedTo == nil {
		return stageBacklog{}, errNotMeasured
	}
	if p.storedWatermark.IsZero() {
		return stageBacklog{}, nil
	}
	return newCommitTimestampBacklog("events", *p.rulesPosition, *p.resolvedTo), nil
}

// newCommitTimestampBacklog returns the backlog of a stage that has processed the queue name up to the commit timestamp
// position, and whose input reaches inputEnd.
func newCommitTimestampBacklog(name string, position, inputEnd time.Time) stageBacklog {
	if !position.Before(inputEnd) {
		return stageBacklog{}
	}
	return newSingleBacklog(queueBacklog{
		name:       name,
		checkpoint: "stored until " + formatCheckpointTime(position),
		maxLag:     inputEnd.Sub(position),
	})
}

// measureLive returns the backlog of the tags and segments that the rules worker updates between builds. They always
// have work, since a look-back moves with time.
func (p *projectScope) measureLive(ctx context.Context) (stageBacklog, error) {
	if p.planned == nil {
		return stageBacklog{}, errNotMeasured
	}
	var builds []buildstore.Result
	upToDate := p.planned.graph.FindUpToDate(p.planned.results)
	for _, step := range p.planned.graph.Order {
		if step.IsLiveOrHasTriggers() && !step.Suspended && upToDate[step.Ref] {
			builds = append(builds, p.planned.results[step.Ref].LastSuccess)
		}
	}
	if len(builds) == 0 {
		return stageBacklog{}, nil
	}
	heartbeat, err := live.ReadHeartbeat(ctx, p.stores.db.WithLowLatencySettings(), builds)
	if err != nil {
		return stageBacklog{}, err
	}
	return newSingleBacklog(queueBacklog{
		name:       "live objects",
		checkpoint: "saved at " + formatCheckpointTime(heartbeat.SavedAt),
		maxLag:     max(time.Nanosecond, p.Clock.Since(heartbeat.CaughtUpAt)),
	}), nil
}

// measureDispatch returns a queue for each Destination that may send and has a due message. It runs no query for a
// Destination whose status has no pending message.
func (p *projectScope) measureDispatch(ctx context.Context) (stageBacklog, error) {
	published, err := p.readPublishedKind(ctx, p.object.Namespace, v1alpha1.KindDestination)
	if err != nil {
		return stageBacklog{}, err
	}
	var backlog stageBacklog
	for _, entry := range published.Destinations {
		var object v1alpha1.Destination
		err := p.client.Get(ctx, client.ObjectKey{Namespace: p.object.Namespace, Name: entry.Name}, &object)
		if client.IgnoreNotFound(err) != nil {
			return stageBacklog{}, fmt.Errorf("getting Destination %s: %w", entry.Name, err)
		}
		if entry.Blocked || entry.Spec.Suspend || ptr.Deref(object.Status.Pending, 0) == 0 {
			continue
		}
		queues, err := p.measureDestination(ctx, entry)
		if err != nil {
			return stageBacklog{}, err
		}
		backlog.queues = append(backlog.queues, queues...)
	}
	return backlog, nil
}

// measureDestination returns the queue of the Destination entry, or nothing if it has no due message, or is halted
// because it exceeded spec.haltAbove.
func (p *projectScope) measureDestination(
	ctx context.Context, entry configstore.Entry[v1alpha1.DestinationSpec],
) ([]queueBacklog, error) {
	db := p.stores.db.WithMemoryLimit()
	haltCount, err := outbox.GetHourlyCountAtHalt(ctx, db, entry.Name)
	if err != nil || haltCount != 0 {
		return nil, err
	}
	dueCount, err := outbox.CountDue(ctx, db, entry.Name)
	if err != nil || dueCount == 0 {
		return nil, err
	}
	progress, err := outbox.ReadProgress(ctx, db, entry.Name)
	if err != nil {
		return nil, err
	}
	compiled, err := destination.Compile(entry.Name, entry.Spec, nil, time.UTC)
	if err != nil {
		return nil, fmt.Errorf("compiling Destination %s: %w", entry.Name, err)
	}
	return []queueBacklog{{
		name:         "destination " + entry.Name,
		checkpoint:   "last result at " + formatCheckpointTime(progress.LastResultAt),
		maxLag:       max(time.Nanosecond, progress.Lag),
		allowsPauses: progress.IsRetrying || compiled.SendInterval >= behindLag,
	}}, nil
}

// measureBuild returns the backlog of the due builds. A new Pod template counts as progress, as it may be a fix.
func (p *projectScope) measureBuild(context.Context) (stageBacklog, error) {
	if p.planned == nil {
		return stageBacklog{}, errNotMeasured
	}
	if !p.planned.hasWork() {
		return stageBacklog{}, nil
	}
	revision := p.newBuildWorkload().revision
	backlog := newSingleBacklog(queueBacklog{
		name:         "builds",
		checkpoint:   fmt.Sprintf("run %d, revision %.8s", p.planned.results.LastRunID(), revision),
		allowsPauses: true,
	})
	if job := p.latestJob; job != nil && job.Status.StartTime != nil && getJobOutcome(*job).Type == batchv1.JobFailed {
		backlog.failedAttemptDuration = getJobOutcome(*job).LastTransitionTime.Sub(job.Status.StartTime.Time)
	}
	return backlog, nil
}

// measureDeletion returns the backlog of the open removals: erasures, undos of imports, and expiries.
func (p *projectScope) measureDeletion(ctx context.Context) (stageBacklog, error) {
	q := p.stores.db.WithLowLatencySettings().NewQuery()
	oldest, err := deletionlog.ListRemovals(ctx, q, "WHERE closed_at IS NULL ORDER BY opened_at LIMIT 1")
	if err != nil || len(oldest) == 0 {
		return stageBacklog{}, err
	}
	return newSingleBacklog(queueBacklog{
		name:         fmt.Sprint("removal ", oldest[0].ID),
		checkpoint:   "open",
		allowsPauses: true,
	}), nil
}

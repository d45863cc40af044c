package controllers

import (
	"cmp"
	"regexp"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	// stuckTimeout is how long a stage must have work waiting, without progress, to be Stuck.
	stuckTimeout = 2 * time.Minute
	// A stage becomes Behind at a lag of behindLag, and UpToDate again below caughtUpLag. The gap between the two keeps
	// a steady lag from changing the state.
	behindLag   = time.Minute
	caughtUpLag = 30 * time.Second
	// failureTTL is how long a stage counts as failing after an error was last seen.
	failureTTL = time.Minute
	// maxObservationGap is the most that the time between two observations counts towards stuckTimeout, so that a jump
	// of the clock makes no stage Stuck.
	maxObservationGap = time.Minute
)

// volatileNumberPattern matches the numbers in an error, and captures the one that identifies a ClickHouse error.
var volatileNumberPattern = regexp.MustCompile(`(ClickHouse error \d+)|\d+`)

// stageBacklog is one observation of the work that waits for a stage. The zero value means that there is none.
type stageBacklog struct {
	queues []queueBacklog
	// isBlocked is true if the stage is not expected to make progress, because it is suspended or waits for another.
	isBlocked bool
	// failedAttemptDuration is how long the last attempt at this work ran before it failed, or 0. The next attempt must
	// run for longer before it counts as progress.
	failedAttemptDuration time.Duration
}

// queueBacklog is a part of a stage's work that can get stuck independently of the rest, such as one partition.
type queueBacklog struct {
	name string
	// checkpoint describes the durable position in the queue. It changes when the stage makes progress.
	checkpoint string
	// maxLag is an upper bound on how long the work has waited, or 0 if none is known.
	maxLag time.Duration
	// allowsPauses is true if checkpoint can stay unchanged for long in a healthy stage, as during a large build. The
	// time then counts as progress unless the stage is failing.
	allowsPauses bool
}

// formatCheckpoint returns the value of StageStatus.Checkpoint for q.
func (q queueBacklog) formatCheckpoint() string {
	return q.name + ": " + q.checkpoint
}

// queueHistory is what the operator has observed of a queue since it was last empty. The times are by the operator's
// clock, so that the clocks of the stores do not matter.
type queueHistory struct {
	queueBacklog
	waitingSince time.Time
	progressAt   time.Time
}

// stageFailure is the reason why a stage makes no progress. The zero value means that none is known.
type stageFailure struct {
	message string
	// isGeneric is true if message names no cause, so that an earlier, specific message is more useful.
	isGeneric bool
}

// stageTracker derives the status of one stage from successive observations of its backlog.
type stageTracker struct {
	// status is the stage's entry in the Project's status. It changes rarely, unlike lag.
	status v1alpha1.StageStatus
	// lag is the exact lag at observedAt. observedAt is zero before the first observation.
	lag        time.Duration
	observedAt time.Time
	queues     []queueHistory
	// failingUntil is the time at which the last observed failure expires.
	failingUntil time.Time
}

// observe updates t with backlog, which was measured at now. It calls readFailure only if the stage lags.
func (t *stageTracker) observe(now time.Time, backlog stageBacklog, readFailure func() stageFailure) {
	t.updateQueues(now, backlog)
	t.observedAt = now
	t.lag = 0
	for _, queue := range t.queues {
		waitDuration := now.Sub(queue.waitingSince)
		queueLag := min(cmp.Or(queue.maxLag, waitDuration), waitDuration)
		t.lag = max(t.lag, queueLag, now.Sub(queue.progressAt))
	}
	if t.lag >= caughtUpLag && !backlog.isBlocked {
		t.recordFailure(now, readFailure(), backlog.failedAttemptDuration)
		for i, queue := range t.queues {
			if queue.allowsPauses && !now.Before(t.failingUntil) {
				t.queues[i].progressAt = now
			}
		}
	}
	t.updateStatus(now)
}

// updateQueues replaces t.queues by the queues of backlog, each with its history.
func (t *stageTracker) updateQueues(now time.Time, backlog stageBacklog) {
	previousByName := t.getPreviousQueues(now, backlog)
	t.queues = nil
	hasUnchangedQueue := false
	for _, queue := range backlog.queues {
		history, wasWaiting := previousByName[queue.name]
		if !wasWaiting {
			history.waitingSince = now
		}
		if !wasWaiting || history.checkpoint != queue.checkpoint || backlog.isBlocked {
			history.progressAt = now
		} else {
			hasUnchangedQueue = true
		}
		history.queueBacklog = queue
		t.queues = append(t.queues, history)
	}
	if !hasUnchangedQueue {
		t.failingUntil = time.Time{}
	}
}

// getPreviousQueues returns the history of each queue before the observation of backlog at now. For the first
// observation, as after a restart of the operator, it restores the history from t.status.
func (t *stageTracker) getPreviousQueues(now time.Time, backlog stageBacklog) map[string]queueHistory {
	byName := map[string]queueHistory{}
	if t.observedAt.IsZero() {
		waitingSince := now.Add(-time.Duration(t.status.LagSeconds) * time.Second)
		for _, queue := range backlog.queues {
			history := queueHistory{queueBacklog: queue, waitingSince: waitingSince, progressAt: now}
			if t.status.StuckSince != nil && t.status.Checkpoint == queue.formatCheckpoint() {
				history.progressAt = t.status.StuckSince.Time
				t.failingUntil = now.Add(failureTTL)
			}
			byName[queue.name] = history
		}
		return byName
	}
	unobservedDuration := max(0, now.Sub(t.observedAt)-maxObservationGap)
	for _, history := range t.queues {
		if t.status.State != v1alpha1.StageStuck {
			history.progressAt = history.progressAt.Add(unobservedDuration)
		}
		byName[history.name] = history
	}
	return byName
}

// recordFailure makes the stage count as failing for failureTTL plus attemptDuration, and sets status.LastError. It
// keeps a message that differs only in numbers such as ports and sizes. It does nothing for the zero failure.
func (t *stageTracker) recordFailure(now time.Time, failure stageFailure, attemptDuration time.Duration) {
	if failure.message == "" {
		return
	}
	isSameError := volatileNumberPattern.ReplaceAllString(failure.message, "$1") ==
		volatileNumberPattern.ReplaceAllString(t.status.LastError, "$1")
	isLessSpecific := failure.isGeneric && !now.After(t.failingUntil)
	if !isSameError && !isLessSpecific {
		t.status.LastError = failure.message
	}
	if expiry := now.Add(failureTTL + attemptDuration); expiry.After(t.failingUntil) {
		t.failingUntil = expiry
	}
}

// updateStatus sets t.status from t.lag and t.queues.
func (t *stageTracker) updateStatus(now time.Time) {
	wasLagging := t.status.State == v1alpha1.StageBehind || t.status.State == v1alpha1.StageStuck
	if t.lag < caughtUpLag || (t.lag < behindLag && !wasLagging) {
		t.status = v1alpha1.StageStatus{Name: t.status.Name, State: v1alpha1.StageUpToDate}
		return
	}
	t.status.LagSeconds = getReportedLag(t.status.LagSeconds, int64(t.lag.Seconds()))

	oldest := t.queues[0]
	for _, queue := range t.queues {
		if queue.progressAt.Before(oldest.progressAt) {
			oldest = queue
		}
	}
	if now.Sub(oldest.progressAt) < stuckTimeout {
		t.status.State = v1alpha1.StageBehind
		t.status.StuckSince = nil
		t.status.Checkpoint = ""
		return
	}
	t.status.State = v1alpha1.StageStuck
	t.status.StuckSince = newStatusTime(oldest.progressAt)
	t.status.Checkpoint = oldest.formatCheckpoint()
}

// getReportedLag returns the lag for a status that has the lag reported, during a backlog. That is actual only if it is
// at least twice as large, so that neither a growing nor a draining backlog causes a status update in every poll.
func getReportedLag(reported, actual int64) int64 {
	if actual >= 2*reported {
		return actual
	}
	return reported
}

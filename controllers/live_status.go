package controllers

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/realtime/live"
)

// maxLiveLag is the lag of the rules worker above which an object is not Fresh. It exceeds the time that replacing
// the worker's Pod takes.
const maxLiveLag = 2 * time.Minute

// liveProgressPolicy limits the queries for live progress to a small fraction of ClickHouse's time. A live tag or
// segment is one that is updated between builds.
var liveProgressPolicy = refreshPolicy{
	durationFactor: 20,
	minInterval:    dependencyPollInterval,
	maxInterval:    maxLiveLag / 4,
}

// liveStatus is the rules worker's progress on an object since its last successful build. The worker processes the
// tags and segments that are live or have triggers (see internal/realtime/live). For other objects it is zero.
type liveStatus struct {
	// memberDelta is the change in a segment's member count since the build.
	memberDelta int64
	// isPending is true if the worker has not yet loaded a build of the current spec.
	isPending bool
	// lagMessage is not empty if the worker is more than maxLiveLag behind, or its progress is unknown.
	lagMessage string
}

// getLiveStatus returns the rules worker's progress since build, the last successful build of object. If the worker
// processes the object, it also sets result.requeueAfter. If the progress cannot be read, it logs any error and derives
// the result from the object's existing status.
func (o *operator) getLiveStatus(
	ctx context.Context, object v1alpha1.Buildable, parent *v1alpha1.Project, build buildstore.Result,
	result *reconcileResult,
) liveStatus {
	// The epoch identifies the builds of one version of a spec. It is zero if the worker does not process the object.
	if build.LiveState.Epoch == 0 {
		return liveStatus{}
	}
	result.requeueAfter = dependencyPollInterval
	stores := o.storePool.getPrepared(parent)
	if stores == nil {
		return getLastKnownLiveStatus(object, build)
	}
	readProgress := func(builds []buildstore.Result) ([]live.Progress, error) {
		return live.ReadProgress(ctx, stores.db.WithMemoryLimit(), builds...)
	}
	progress, untilRefresh, err := stores.liveProgress.load(
		fmt.Sprint(build.Ref), fmt.Sprint(build.RunID), build, liveProgressPolicy, readProgress)
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot read the rules worker's progress", "error", err)
		return getLastKnownLiveStatus(object, build)
	}

	status := liveStatus{memberDelta: progress.MemberDelta}
	if object.Suspended() {
		result.requeueAfter = pollInterval
		return status
	}
	if progress.Epoch != build.LiveState.Epoch {
		status.isPending = true
		return status
	}
	result.requeueAfter = pollInterval
	if build.LiveState.Live && build.Members != nil {
		// The member count of a live segment is refreshed as often as liveProgressPolicy allows.
		result.requeueAfter = untilRefresh
	}
	status.lagMessage = o.getLiveLagMessage(build, progress)
	return status
}

// getLiveLagMessage returns a message if the rules worker is more than maxLiveLag behind, and otherwise "".
func (o *operator) getLiveLagMessage(build buildstore.Result, progress live.Progress) string {
	caughtUpAt := progress.Now
	if !build.LiveState.Live {
		// A daily segment's checkpoint advances only when the worker has fired the triggers of a new build.
		if progress.RunID == build.RunID {
			return ""
		}
		caughtUpAt = build.BuiltAt
	}
	if o.Clock.Since(caughtUpAt) <= maxLiveLag {
		return ""
	}
	return "the rules worker has not caught up since " + caughtUpAt.UTC().Format(time.RFC3339)
}

// getLastKnownLiveStatus derives a liveStatus from the object's existing status, for use while ClickHouse is
// unavailable. The readiness and the member count stay unchanged, but a live object is no longer Fresh.
func getLastKnownLiveStatus(object v1alpha1.Buildable, build buildstore.Result) liveStatus {
	status := liveStatus{isPending: getReadyCondition(object).Status != metav1.ConditionTrue}
	if !build.LiveState.Live {
		return status
	}
	status.lagMessage = "cannot query ClickHouse for the changes since the last build"
	if build.Members != nil && object.PeopleCount() != nil {
		status.memberDelta = *object.PeopleCount() - *build.Members
	}
	return status
}

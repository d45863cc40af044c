package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

// maxBuildAge is the age at which a build is reported as overdue: a day, plus an hour for a daylight saving change,
// plus an hour for the build itself. It detects failures that no build can record, such as a ClickHouse outage.
const maxBuildAge = 26 * time.Hour

// newBuildableControllerBuilder returns the builder of a controller for a kind that build Jobs compute. The controller
// reconciles an object after a change to it, its ConfigMap, its buildStatus or its Project's readiness.
func (o *operator) newBuildableControllerBuilder(
	mgr manager.Manager, object v1alpha1.Buildable, emptyList client.ObjectList, kind expr.InputKind,
) *builder.Builder {
	return o.newDependentControllerBuilder(mgr, object, emptyList).
		Owns(&corev1.ConfigMap{}).
		WatchesRawSource(o.buildStatuses.newWatchSource(kind))
}

// compileFunc validates and compiles the spec of a buildable kind.
type compileFunc[Spec any] func(configstore.Entry[Spec], *time.Location) (*plan.Definition, error)

// reconcileBuildable reconciles a tag, segment, insight or dataset. It publishes spec (writes it to the object's
// ConfigMap), for which the Project controller then starts a build, and it reports the state of that build in the
// object's status. It calls setStats with the last successful build, if there is one, to set the kind's own status
// fields. The member count that setStats receives includes the changes that the rules worker has made since that build.
func reconcileBuildable[Spec any](
	ctx context.Context, o *operator, object v1alpha1.Buildable, spec Spec, result *reconcileResult,
	compile compileFunc[Spec], setStats func(buildstore.Result),
) error {
	entry := configstore.NewEntry(object, spec)
	// The time zone changes the meaning of a date, but not whether the spec is valid.
	definition, err := compile(entry, time.UTC)
	if err != nil {
		return newInvalidSpecError(err)
	}
	if err := publishEntry(ctx, o, object, entry); err != nil {
		return err
	}
	namespace := object.GetNamespace()
	status := object.GetBuildStatus()
	status.DependsOn = definition.DependencyNames()

	parent, err := o.getProject(ctx, namespace)
	if err != nil {
		return err
	}
	build, isLoaded := o.buildStatuses.get(namespace, definition.Ref)
	if !isLoaded && status.BuiltAt != nil {
		return errStatusUnavailable
	}
	if build.specDigest != definition.Digest {
		// The Project controller has not planned this spec yet.
		return o.newBuildPendingError(ctx, namespace)
	}
	status.DependsOn = build.dependsOn
	status.HandledRequests = build.Latest.Requests

	lastSuccess := build.LastSuccess
	workerStatus := o.getLiveStatus(ctx, object, parent, lastSuccess, result)
	if lastSuccess.Version != "" {
		if lastSuccess.Members != nil {
			lastSuccess.Members = new(*lastSuccess.Members + workerStatus.memberDelta)
		}
		if lastSuccess.LiveState.Live {
			// The values change between builds, and so can depend on a name that has been seen since.
			unknownNames, isChecked := o.findUnknownNames(ctx, object, parent, lastSuccess.UnknownNames.DataNames())
			if isChecked {
				lastSuccess.UnknownNames = unknownNames
			}
		}
		setStats(lastSuccess)
		status.BuiltFor = lastSuccess.BuiltFor
		status.BuiltAt = newStatusTime(lastSuccess.BuiltAt)
		o.reportFreshness(object, build, workerStatus, result)
		if len(lastSuccess.ListWarnings()) > 0 {
			result.readyMessage += warningsSuffix
		}
	}

	if err := o.checkBuilt(ctx, object, build); err != nil {
		return err
	}
	if err := o.checkReferences(ctx, namespace, definition.TriggerReferences()); err != nil {
		return err
	}
	if build.isDue {
		if err := checkStages(parent, buildStages...); err != nil {
			return err
		}
	}
	if lastSuccess.LiveState.Live || workerStatus.isPending || workerStatus.lagMessage != "" {
		if err := checkStages(parent, listStagesUnlessSuspended(object, liveStages...)...); err != nil {
			return err
		}
	}
	if workerStatus.isPending {
		return newWaitingError(v1alpha1.ReasonProjectNotReady, "built; waiting for the rules worker")
	}
	return nil
}

// reportFreshness sets the Fresh condition and result.readyMessage of an object that has a successful build. Unless a
// requeue is already scheduled, it schedules one for when that build becomes overdue.
func (o *operator) reportFreshness(
	object v1alpha1.Buildable, build buildStatus, workerStatus liveStatus, result *reconcileResult,
) {
	untilOverdue := maxBuildAge - o.Clock.Since(build.LastSuccess.BuiltAt)
	result.requeueAfter = cmp.Or(result.requeueAfter, untilOverdue)

	reason, staleMessage := getStaleness(build, workerStatus, untilOverdue <= 0)
	isFresh := staleMessage == ""
	o.setCondition(object, v1alpha1.ConditionFresh, isFresh, reason, cmp.Or(staleMessage, "the last build succeeded"))
	switch {
	case object.Suspended():
		result.readyMessage = "suspended; keeps its last build"
	case isFresh:
		result.readyMessage = "built"
	default:
		result.readyMessage = "keeps its last good build: " + staleMessage
	}
}

// getStaleness returns the reason of the Fresh condition and, if the last successful build is stale, the cause.
func getStaleness(build buildStatus, workerStatus liveStatus, isOverdue bool) (reason, staleMessage string) {
	switch {
	case build.blockReason != "":
		return string(build.blockReason), build.blockMessage
	case build.jobFailure != "":
		return v1alpha1.ReasonJobFailed, build.jobFailure
	case build.Latest.WaitingForData:
		return v1alpha1.ReasonWaitingForData, build.Latest.Error
	case build.Latest.Error != "":
		return v1alpha1.ReasonBuildFailed, build.Latest.Error
	case isOverdue:
		return "Overdue", "it has not been built for over a day"
	case workerStatus.lagMessage != "":
		return "Behind", workerStatus.lagMessage
	}
	return "Built", ""
}

// checkBuilt returns nil if object is not blocked and its last successful build has the current version. Otherwise it
// returns the cause as a conditionError: a stalled error if only the user can resolve it, or else a waiting error.
func (o *operator) checkBuilt(ctx context.Context, object v1alpha1.Object, build buildStatus) error {
	if build.blockReason != "" {
		return o.newBlockedError(ctx, object.GetNamespace(), build)
	}
	latest := build.Latest
	hasFailed := latest.Version == build.version && latest.Error != ""
	switch {
	case build.LastSuccess.Version == build.version:
		return nil
	case object.Suspended() || build.projectSuspended:
		return newWaitingError("Suspended", "not built while it, or its Project, is suspended")
	case build.jobFailure != "":
		return newWaitingError(v1alpha1.ReasonJobFailed, "%s", build.jobFailure)
	case hasFailed && latest.WaitingForData:
		return newWaitingError(v1alpha1.ReasonWaitingForData, "%s", latest.Error)
	case hasFailed && latest.UpstreamFailed:
		return newWaitingError(v1alpha1.ReasonBuildFailed, "%s", latest.Error)
	case hasFailed:
		return newStalledError(v1alpha1.ReasonBuildFailed, errors.New(latest.Error))
	}
	return o.newBuildPendingError(ctx, object.GetNamespace())
}

// newBlockedError converts build.blockReason to an error. A missing reference is a waiting error, not a stalled one,
// so that the order in which objects are applied does not matter.
func (o *operator) newBlockedError(ctx context.Context, namespace string, build buildStatus) error {
	reason := build.blockReason
	if reason == plan.BlockCycle || reason == plan.BlockInvalidParameters {
		return newStalledError(string(reason), errors.New(build.blockMessage))
	}
	if reason == plan.BlockMissingReference && o.objectExists(ctx, namespace, build.blockedBy) {
		// The plan contains only published specs, so it reports an invalid object as missing.
		return newWaitingError(string(plan.BlockUpstream),
			"waiting for %s, which has no valid spec yet", build.blockedBy)
	}
	return newWaitingError(string(reason), "%s", build.blockMessage)
}

// newBuildPendingError returns the waiting error of an object whose build has not finished. If the Project is not
// Ready, or a stage that builds depend on is stuck, the error reports that instead.
func (o *operator) newBuildPendingError(ctx context.Context, namespace string) error {
	if err := o.checkProjectReady(ctx, namespace, buildStages...); err != nil {
		return err
	}
	return newWaitingError(v1alpha1.ReasonBuilding, "building")
}

// objectExists reports whether namespace has the object that ref names, whether or not its spec is valid. It also
// returns false if the read fails, or if ref is not a tag, segment, TagTemplate or TrackingConfig.
func (o *operator) objectExists(ctx context.Context, namespace string, ref buildstore.Ref) bool {
	var object client.Object
	switch ref.Kind {
	case expr.InputTag:
		object = &v1alpha1.TagDefinition{}
	case expr.InputSegment:
		object = &v1alpha1.Segment{}
	case plan.KindTemplate:
		object = &v1alpha1.TagTemplate{}
	case plan.KindSource:
		object = &v1alpha1.TrackingConfig{}
	default:
		return false
	}
	return o.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, object) == nil
}

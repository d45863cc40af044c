package controllers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/spec/configstore"
)

// messageCountPolicy lengthens the requeue delay of a Destination whose messages are slow to count. The count scans
// every message that the Destination has ever had.
var messageCountPolicy = refreshPolicy{durationFactor: 20, maxInterval: 3 * pollInterval}

func (o *operator) setUpDestinationController(mgr manager.Manager) error {
	return o.newDependentControllerBuilder(mgr, &v1alpha1.Destination{}, &v1alpha1.DestinationList{}).
		Watches(&corev1.ConfigMap{}, o.enqueueAllDebounced(&v1alpha1.DestinationList{})).
		Complete(reconciler[*v1alpha1.Destination]{operator: o, reconcileObject: o.reconcileDestination})
}

// reconcileDestination validates object, publishes it (writes it to the ConfigMap that the workers read), and updates
// the message counts in its status. It updates the counts even if the spec is invalid, since the last valid spec stays
// in effect. A Destination that has exceeded spec.haltAbove is halted: it holds its messages until a user releases
// them, and is reported as Stalled.
func (o *operator) reconcileDestination(
	ctx context.Context, object *v1alpha1.Destination, result *reconcileResult,
) error {
	result.requeueAfter = pollInterval
	publishErr := o.publishDestination(ctx, object, result)
	parent, err := o.getProject(ctx, object.Namespace)
	if err != nil {
		return cmp.Or(publishErr, err)
	}
	workerErr := o.checkWorkerReady(ctx, parent, roleDispatch, listStagesUnlessSuspended(object, stage.Dispatch)...)
	if workerErr != nil && publishErr == nil {
		result.requeueAfter = dependencyPollInterval
	}

	haltCount, countErr := o.updateMessageCounts(ctx, object, parent, result)
	if countErr == nil {
		isPaused := haltCount != 0 || publishErr != nil || object.Suspended()
		countErr = o.addDueMessagesGauge(ctx, object, parent, isPaused, result)
	}
	if haltCount != 0 && publishErr == nil {
		return newHaltedError(object, haltCount)
	}
	if err := cmp.Or(publishErr, workerErr, countErr); err != nil {
		return err
	}
	result.readyMessage = formatDestinationMessage(object, o.listAudienceWarnings(ctx, object, parent))
	return nil
}

// listAudienceWarnings returns a warning for each event, property or trait that spec.audience names and that has never
// been seen. A misspelled trait in a condition such as traits.x != true would admit everyone.
func (o *operator) listAudienceWarnings(
	ctx context.Context, object *v1alpha1.Destination, parent *v1alpha1.Project,
) []string {
	compiled, err := destination.Compile(object.Name, object.Spec, nil, time.UTC)
	if err != nil {
		// publishDestination reports an invalid spec.
		return nil
	}
	unknownNames, _ := o.findUnknownNames(ctx, object, parent, compiled.Audience.DataNames())
	return unknownNames.Messages()
}

// formatDestinationMessage returns the message of a Ready Destination: its mode, the number of capped messages, and
// warnings.
func formatDestinationMessage(object *v1alpha1.Destination, warnings []string) string {
	message := "delivering"
	if object.Suspended() {
		message = "suspended; holds its messages"
	} else if object.Spec.DryRun {
		message = "dry run; sends nothing"
	}
	if object.Status.Capped > 0 {
		message += fmt.Sprintf("; %d capped", object.Status.Capped)
	}
	for _, warning := range warnings {
		message += "; warning: " + warning
	}
	return message
}

// newHaltedError returns the error that makes a halted Destination Stalled. haltCount is the hourly message count that
// exceeded spec.haltAbove, or outbox.HaltedByRestore.
func newHaltedError(object *v1alpha1.Destination, haltCount int64) error {
	cause := fmt.Sprintf("%d messages were queued within an hour, and haltAbove is %d", haltCount, object.Spec.HaltAbove)
	if haltCount == outbox.HaltedByRestore {
		cause = "the database was restored, so pending messages may have been sent already"
	}
	return newStalledError("Halted", fmt.Errorf("halted: %s; %d are held until `footfall deliveries release %s`",
		cause, *object.Status.Pending, object.Name))
}

// publishDestination validates and publishes object. If a Secret or a referenced object is not usable, it returns that
// error and publishes the Destination as blocked, so that its messages are queued but not delivered.
func (o *operator) publishDestination(
	ctx context.Context, object *v1alpha1.Destination, result *reconcileResult,
) error {
	// Neither the time zone nor the EventDefinitions affect whether the spec is valid.
	compiled, err := destination.Compile(object.Name, object.Spec, nil, time.UTC)
	if err != nil {
		return newInvalidSpecError(err)
	}
	dependencyErr := o.checkDestinationSecrets(ctx, object, compiled)
	if dependencyErr == nil {
		dependencyErr = o.checkReferences(ctx, object.Namespace, compiled.References)
		if dependencyErr != nil {
			result.requeueAfter = dependencyPollInterval
		}
	}
	if isTransientError(dependencyErr) {
		return dependencyErr
	}

	entry := configstore.NewEntry(object, object.Spec)
	entry.Blocked = dependencyErr != nil
	entry.CreatedAt = object.CreationTimestamp.UTC()
	if err := publishEntry(ctx, o, object, entry); err != nil {
		return err
	}
	return dependencyErr
}

// checkDestinationSecrets returns an error if a Secret that object refers to is missing or has an unusable value.
func (o *operator) checkDestinationSecrets(
	ctx context.Context, object *v1alpha1.Destination, compiled *destination.Destination,
) error {
	secrets, err := o.readEnvSecrets(ctx, object.Namespace, destination.ListSecrets(object.Spec))
	if err != nil {
		return err
	}
	if err := compiled.CheckSecrets(secrets.getValue); err != nil {
		return newInvalidCredentialsError(err)
	}
	return nil
}

// updateMessageCounts sets the counts in the status of object. If the Destination is halted, haltCount is the hourly
// message count that exceeded spec.haltAbove, or outbox.HaltedByRestore; otherwise it is 0. It also adjusts
// result.requeueAfter, which it lengthens if the queries were slow.
func (o *operator) updateMessageCounts(
	ctx context.Context, object *v1alpha1.Destination, parent *v1alpha1.Project, result *reconcileResult,
) (haltCount int64, err error) {
	stores := o.storePool.getPrepared(parent)
	if stores == nil {
		result.requeueAfter = dependencyPollInterval
		return 0, errStatusUnavailable
	}
	start := time.Now()
	haltCount, err = outbox.GetHourlyCountAtHalt(ctx, stores.db, object.Name)
	if err != nil {
		return 0, wrapClickHouseError(err)
	}
	stats, err := outbox.ReadStats(ctx, stores.db.WithMemoryLimit(), object.Name)
	if err != nil {
		return 0, wrapClickHouseError(err)
	}
	result.requeueAfter = max(result.requeueAfter, messageCountPolicy.getInterval(time.Since(start)))

	status := &object.Status
	status.Delivered = new(stats.Counts[outbox.Delivered])
	status.Pending = new(stats.Counts[outbox.Pending])
	status.Dead = new(stats.Counts[outbox.Dead])
	status.Excluded = stats.Counts[outbox.Excluded]
	status.Capped = stats.Counts[outbox.Capped]
	status.DryRun = stats.Counts[outbox.DryRun]
	status.LastError = stats.LastError
	return haltCount, nil
}

// addDueMessagesGauge adds to result a gauge of the messages that the dispatch worker could deliver now. The gauge is 0
// if isPaused. updateMessageCounts must have succeeded.
func (o *operator) addDueMessagesGauge(
	ctx context.Context, object *v1alpha1.Destination, parent *v1alpha1.Project, isPaused bool, result *reconcileResult,
) error {
	var dueCount int64
	stores := o.storePool.getPrepared(parent)
	if stores != nil && !isPaused && *object.Status.Pending > 0 {
		var err error
		dueCount, err = outbox.CountDue(ctx, stores.db.WithMemoryLimit(), object.Name)
		if err != nil {
			return wrapClickHouseError(err)
		}
	}
	result.gauges = append(result.gauges, newGauge(dueMessagesDesc, float64(dueCount), object.Namespace, object.Name))
	return nil
}

package controllers

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/evaluate"
	"footfall.dev/footfall/internal/spec/configstore"
)

// matchCountPolicy limits the counting of matches to a small fraction of ClickHouse's time, however many rules there
// are.
var matchCountPolicy = refreshPolicy{durationFactor: 20, minInterval: pollInterval, maxInterval: time.Minute}

func (o *operator) setUpCEPRuleController(mgr manager.Manager) error {
	return o.newDependentControllerBuilder(mgr, &v1alpha1.CEPRule{}, &v1alpha1.CEPRuleList{}).
		Watches(&corev1.ConfigMap{}, o.enqueueAllDebounced(&v1alpha1.CEPRuleList{})).
		Complete(reconciler[*v1alpha1.CEPRule]{operator: o, reconcileObject: o.reconcileCEPRule})
}

// reconcileCEPRule validates rule, publishes it (writes it to the ConfigMap that the workers read), and updates the
// match counts in its status. A valid rule whose dependencies are not met is published without a start time, so that it
// does not run.
func (o *operator) reconcileCEPRule(ctx context.Context, rule *v1alpha1.CEPRule, result *reconcileResult) error {
	published, err := o.readPublishedKind(ctx, rule.Namespace, v1alpha1.KindEventDefinition)
	if err != nil {
		return err
	}
	eventDefinitions := plan.CompileEventDefinitions(published)
	entry := configstore.NewEntry(rule, rule.Spec)
	// The time zone changes the meaning of a date, but neither the rule's validity nor its revision.
	compiled, err := cep.Compile(entry, eventDefinitions, time.UTC)
	if err != nil {
		return newInvalidSpecError(err)
	}
	dependencyErr := o.checkRuleDependencies(ctx, rule.Namespace, compiled, eventDefinitions)
	if isTransientError(dependencyErr) {
		return dependencyErr
	}

	if err := o.clearOutdatedStart(ctx, rule); err != nil {
		return err
	}
	o.updateRuleRevision(&rule.Status, compiled.Revision, dependencyErr == nil && !rule.Suspended())
	entry.Revision = compiled.Revision
	if rule.Status.Since != nil {
		entry.Since = rule.Status.Since.UTC()
	}
	if err := publishEntry(ctx, o, rule, entry); err != nil {
		return err
	}

	result.requeueAfter = dependencyPollInterval
	if dependencyErr != nil {
		return dependencyErr
	}
	parent, err := o.getProject(ctx, rule.Namespace)
	if err != nil {
		return err
	}
	result.readyMessage = "running"
	if rule.Suspended() {
		result.readyMessage = "suspended; matches nothing"
	} else if compiled.RunOn == v1alpha1.OnServer {
		if err := o.checkWorkerReady(ctx, parent, roleRules, ruleStages...); err != nil {
			return err
		}
	}
	o.updateMatchCounts(ctx, rule, parent, compiled, result)
	if unknownNames, isChecked := o.findUnknownNames(ctx, rule, parent, compiled.DataNames); isChecked {
		rule.Status.Warnings = unknownNames.Warnings()
	}
	if len(rule.Status.Warnings) > 0 {
		result.readyMessage += warningsSuffix
	}
	return nil
}

// clearOutdatedStart clears status.Since if rule was last published as stopped. A status update is lost if the rule is
// edited during a reconcile. After a short suspension, the status would then still have the old start, and the rule
// would fire on the events of the suspension.
func (o *operator) clearOutdatedStart(ctx context.Context, rule *v1alpha1.CEPRule) error {
	if rule.Status.Since == nil {
		return nil
	}
	// The API server confirms what the cache says, because the cached ConfigMap may be what is outdated.
	for _, reader := range []client.Reader{o.client, o.apiReader} {
		isStopped, err := isPublishedAsStopped(ctx, reader, rule)
		if err != nil || !isStopped {
			return err
		}
	}
	rule.Status.Since = nil
	return nil
}

// isPublishedAsStopped reports whether the ConfigMap of rule has a valid entry with no start time.
func isPublishedAsStopped(ctx context.Context, reader client.Reader, rule *v1alpha1.CEPRule) (bool, error) {
	var configMap corev1.ConfigMap
	key := client.ObjectKey{Namespace: rule.Namespace, Name: getConfigMapName(rule)}
	if err := reader.Get(ctx, key, &configMap); err != nil {
		return false, client.IgnoreNotFound(fmt.Errorf("getting ConfigMap %s: %w", key.Name, err))
	}
	// An entry that cannot be parsed is about to be overwritten.
	config, err := configstore.Parse([]corev1.ConfigMap{configMap})
	return err == nil && len(config.Rules) == 1 && config.Rules[0].Since.IsZero(), nil
}

// updateRuleRevision sets status.Revision and status.Since, the time before which no event can fire the rule. Since is
// nil unless isActive, and is reset to the current time when the rule becomes active or its revision changes.
func (o *operator) updateRuleRevision(status *v1alpha1.CEPRuleStatus, revision string, isActive bool) {
	if !isActive {
		status.Since = nil
	} else if status.Since == nil || status.Revision != revision {
		status.Since = new(metav1.NewMicroTime(o.Clock.Now().Truncate(time.Millisecond)))
	}
	status.Revision = revision
}

// checkRuleDependencies returns a stalled error if rule is in a cycle of rules that match each other's output events,
// and a waiting error if an object that it refers to is not usable. See conditionError for the two kinds of error.
func (o *operator) checkRuleDependencies(
	ctx context.Context, namespace string, rule *cep.Rule, eventDefinitions plan.EventDefinitions,
) error {
	if rule.EmitsEvents() {
		published, err := o.readPublishedKind(ctx, namespace, v1alpha1.KindCEPRule)
		if err != nil {
			return err
		}
		var publishedRules []*cep.Rule
		for _, entry := range published.Rules {
			if compiled, err := cep.Compile(entry, eventDefinitions, time.UTC); err == nil {
				publishedRules = append(publishedRules, compiled)
			}
		}
		if err := rule.CheckCycle(publishedRules); err != nil {
			return newStalledError(string(plan.BlockCycle), err)
		}
	}
	return o.checkReferences(ctx, namespace, rule.References)
}

// updateMatchCounts sets the counts in the status of rule, and requeues it for their next refresh. If ClickHouse is not
// ready or the query fails, which is only logged, the previous counts remain and the rule stays Ready, since it runs
// regardless.
func (o *operator) updateMatchCounts(
	ctx context.Context, rule *v1alpha1.CEPRule, parent *v1alpha1.Project, compiled *cep.Rule, result *reconcileResult,
) {
	stores := o.storePool.getPrepared(parent)
	if stores == nil {
		return
	}
	countMatches := func(periods []evaluate.RulePeriod) ([]firing.Stats, error) {
		return evaluate.CountMatches(ctx, stores.db.WithMemoryLimit(), periods)
	}
	period := evaluate.RulePeriod{Rule: compiled, From: rule.CreationTimestamp.Time}
	queryVersion := fmt.Sprint(rule.UID, compiled.RunOn)
	stats, untilRefresh, err := stores.matchCounts.load(rule.Name, queryVersion, period, matchCountPolicy, countMatches)
	result.requeueAfter = untilRefresh
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot count the matches", "error", err)
		return
	}

	rule.Status.Matches = &stats.Total
	rule.Status.Fired = &stats.Fired
	rule.Status.Cut = stats.DroppedPartials
	rule.Status.LastMatchAt = nil
	if stats.Total > 0 {
		rule.Status.LastMatchAt = newStatusTime(stats.LatestAt)
	}
}

package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/stage"
)

// stageDefinition says how the operator monitors one processing stage, such as storing events or delivering messages.
type stageDefinition struct {
	name stage.Name
	// role is the role of the Pods that run the stage.
	role    string
	measure func(*projectScope, context.Context) (stageBacklog, error)
	// waitsFor lists the stages whose whole backlog must be processed before this stage can advance its checkpoint.
	waitsFor []stage.Name
}

var (
	// storageStages make an accepted event readable together with its person: the sink copies it from Kafka to
	// ClickHouse, and the resolver joins its ids into a person.
	storageStages = []stage.Name{stage.Sink, stage.Resolver}
	// ruleStages, liveStages and buildStages are the stages on which a server rule, a live tag or segment (one that is
	// updated between builds), and a due build depend.
	ruleStages  = []stage.Name{stage.Sink, stage.Resolver, stage.Rules}
	liveStages  = []stage.Name{stage.Sink, stage.Resolver, stage.Live}
	buildStages = []stage.Name{stage.Sink, stage.Resolver, stage.Build, stage.Deletion}
)

// stageDefinitions lists all stages, each after those that feed it.
var stageDefinitions = []stageDefinition{
	{name: stage.Sink, role: roleWindow, measure: (*projectScope).measureSink},
	{name: stage.Resolver, role: roleWindow, measure: (*projectScope).measureResolver},
	{name: stage.Rules, role: roleRules, measure: (*projectScope).measureRules},
	{name: stage.Live, role: roleRules, measure: (*projectScope).measureLive, waitsFor: storageStages},
	{name: stage.Dispatch, role: roleDispatch, measure: (*projectScope).measureDispatch},
	{name: stage.Build, role: roleBuild, measure: (*projectScope).measureBuild, waitsFor: storageStages},
	{name: stage.Deletion, role: roleWindow, measure: (*projectScope).measureDeletion, waitsFor: storageStages},
}

// stageMonitor holds the trackers of one Project's stages. Only that Project's reconciles use it.
type stageMonitor struct {
	trackers map[stage.Name]*stageTracker
	// polledAt is when the stages were last measured.
	polledAt time.Time
}

// getOrCreateStageMonitor returns the monitor of the Project. A new monitor continues from status.stages.
func (p *projectScope) getOrCreateStageMonitor() *stageMonitor {
	if value, ok := p.stageMonitors.Load(p.object.Namespace); ok {
		return value.(*stageMonitor)
	}
	monitor := &stageMonitor{trackers: map[stage.Name]*stageTracker{}}
	for _, definition := range stageDefinitions {
		status := v1alpha1.StageStatus{Name: string(definition.name), State: v1alpha1.StageUpToDate}
		for _, stored := range p.object.Status.Stages {
			if stored.Name == status.Name {
				status = stored
			}
		}
		monitor.trackers[definition.name] = &stageTracker{status: status}
	}
	p.stageMonitors.Store(p.object.Namespace, monitor)
	return monitor
}

// reportStages measures the stages, at most once per pollInterval, and sets status.stages, status.lag and the stages'
// gauges. It does nothing unless reportLag has succeeded. A stage that cannot be measured keeps its status, and has no
// gauges.
func (p *projectScope) reportStages(ctx context.Context) {
	if p.topicProgress == nil {
		return
	}
	monitor := p.getOrCreateStageMonitor()
	if p.Clock.Since(monitor.polledAt) >= pollInterval {
		monitor.polledAt = p.Clock.Now()
		for _, definition := range stageDefinitions {
			p.pollStage(ctx, monitor, definition)
		}
	}

	status := &p.object.Status
	status.Stages = nil
	for _, definition := range stageDefinitions {
		tracker := monitor.trackers[definition.name]
		status.Stages = append(status.Stages, tracker.status)
		if tracker.observedAt.Equal(monitor.polledAt) {
			p.result.gauges = append(p.result.gauges, newStageGauges(p.object.Namespace, tracker)...)
		}
	}
	// A sink that keeps up always has some records in flight, whose count would change the status in every poll.
	var recordLag int64
	if monitor.trackers[stage.Sink].status.State != v1alpha1.StageUpToDate || p.settings.Suspend {
		recordLag = getReportedLag(ptr.Deref(status.Lag, 0), p.topicProgress.Lag)
	}
	status.Lag = &recordLag
}

// pollStage measures the stage of definition and passes the result to its tracker. It only logs an error.
func (p *projectScope) pollStage(ctx context.Context, monitor *stageMonitor, definition stageDefinition) {
	// The sink is measured from Kafka alone.
	if !p.isDatabaseUsable && definition.name != stage.Sink {
		return
	}
	backlog, err := definition.measure(p, ctx)
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot measure a stage", "stage", definition.name, "error", err)
		return
	}
	isLagging := func(name stage.Name) bool { return monitor.trackers[name].lag >= caughtUpLag }
	backlog.isBlocked = p.settings.Suspend || slices.ContainsFunc(definition.waitsFor, isLagging)
	monitor.trackers[definition.name].observe(monitor.polledAt, backlog, func() stageFailure {
		return p.readStageFailure(ctx, definition.name, definition.role)
	})
}

// newStageGauges returns the gauges of the stage that tracker follows.
func newStageGauges(namespace string, tracker *stageTracker) []prometheus.Metric {
	status := tracker.status
	stuckValue := 0.0
	if status.State == v1alpha1.StageStuck {
		stuckValue = 1
	}
	gauges := []prometheus.Metric{
		newGauge(stageLagDesc, tracker.lag.Seconds(), namespace, status.Name),
		newGauge(stageStuckDesc, stuckValue, namespace, status.Name),
	}
	if status.LastError != "" {
		gauges = append(gauges, newGauge(stageErrorDesc, 1, namespace, status.Name, status.LastError))
	}
	return gauges
}

// listStuckStages returns the entries of status.stages of parent that are Stuck: they have had work waiting, without
// progress, for stuckTimeout.
func listStuckStages(parent *v1alpha1.Project) []v1alpha1.StageStatus {
	return slices.DeleteFunc(slices.Clone(parent.Status.Stages), func(status v1alpha1.StageStatus) bool {
		return status.State != v1alpha1.StageStuck || status.StuckSince == nil
	})
}

// checkStages returns a waiting error (see conditionError) that describes the first stage in names that is Stuck in
// parent, or nil if none is.
func checkStages(parent *v1alpha1.Project, names ...stage.Name) error {
	for _, status := range listStuckStages(parent) {
		if slices.Contains(names, stage.Name(status.Name)) {
			return newStageStuckError(status)
		}
	}
	return nil
}

// listStagesUnlessSuspended returns names, or nil if object is suspended and so depends on no stage.
func listStagesUnlessSuspended(object v1alpha1.Object, names ...stage.Name) []stage.Name {
	if object.Suspended() {
		return nil
	}
	return names
}

// newStageStuckError returns the waiting error for status, which must be Stuck.
func newStageStuckError(status v1alpha1.StageStatus) error {
	cause := "no error is reported"
	if status.LastError != "" {
		cause = "last error: " + status.LastError
	}
	return newWaitingError(v1alpha1.ReasonStageStuck, "the %s stage is stuck since %s; %s",
		status.Name, status.StuckSince.UTC().Format(time.RFC3339), cause)
}

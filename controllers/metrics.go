package controllers

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"footfall.dev/footfall/api/v1alpha1"
)

// The descriptions of the gauges that the operator exports about objects.
var (
	objectReadyDesc = newGaugeDesc("footfall_object_ready",
		"1 while an object is Ready, and otherwise 0.", "kind", "name")
	objectConditionDesc = newGaugeDesc("footfall_object_condition",
		"1 for each abnormal condition of an object.", "kind", "name", "condition", "reason")
	lagRecordsDesc = newGaugeDesc("footfall_project_lag_records",
		"Kafka records that are not stored yet.")
	storedWatermarkDesc = newGaugeDesc("footfall_project_stored_timestamp_seconds",
		"The time up to which the window workers have stored every partition.")
	rulesLagDesc = newGaugeDesc("footfall_project_rules_lag_seconds",
		"How far the rules worker is behind the stored events.")
	stageLagDesc = newGaugeDesc("footfall_project_stage_lag_seconds",
		"How long the oldest unfinished work of a stage has waited.", "stage")
	stageStuckDesc = newGaugeDesc("footfall_project_stage_stuck",
		"1 while a stage has had work waiting and no progress for two minutes, and otherwise 0.", "stage")
	stageErrorDesc = newGaugeDesc("footfall_project_stage_last_error_info",
		"1 for the last error of a stage that is behind or stuck.", "stage", "error")
	dueMessagesDesc = newGaugeDesc("footfall_destination_due_messages",
		"Messages that could be sent now.", "destination")
)

// objectGauges is the collector of the gauges above. It is global because controller-runtime's registry is global.
var objectGauges = &gaugeCollector{}

func init() {
	metrics.Registry.MustRegister(objectGauges)
}

// newGaugeDesc describes a gauge whose labels are namespace followed by labelNames.
func newGaugeDesc(name, help string, labelNames ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"namespace"}, labelNames...), nil)
}

func newGauge(desc *prometheus.Desc, value float64, labelValues ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labelValues...)
}

// gaugeCollector exports the gauges from the last reconcile of each object, and no older ones. A value that could not
// be measured is therefore absent instead of stale, and an operator that is not the leader exports none.
type gaugeCollector struct {
	// byObject maps an objectID to its []prometheus.Metric.
	byObject sync.Map
}

// objectID identifies an object of any kind.
type objectID struct {
	kind string
	name types.NamespacedName
}

// Describe implements prometheus.Collector. It sends no descriptions, which allows the set of metrics to vary.
func (*gaugeCollector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the stored gauges of every object to out, for a Prometheus scrape.
func (c *gaugeCollector) Collect(out chan<- prometheus.Metric) {
	for _, gauges := range c.byObject.Range {
		for _, gauge := range gauges.([]prometheus.Metric) {
			out <- gauge
		}
	}
}

// update replaces the gauges of object with result.gauges and the gauges of its conditions. A false Fresh condition is
// exported as the condition Stale.
func (c *gaugeCollector) update(object v1alpha1.Object, result *reconcileResult) {
	id := objectID{kind: getKind(object), name: client.ObjectKeyFromObject(object)}
	gauges := slices.Clone(result.gauges)
	addConditionGauge := func(conditionType, reason string) {
		gauge := newGauge(objectConditionDesc, 1, id.name.Namespace, id.kind, id.name.Name, conditionType, reason)
		gauges = append(gauges, gauge)
	}

	readyValue := 0.0
	for _, condition := range object.CommonStatus().Conditions {
		isTrue := condition.Status == metav1.ConditionTrue
		switch {
		case condition.Type == v1alpha1.ConditionReady && isTrue:
			readyValue = 1
		case condition.Type == v1alpha1.ConditionFresh && !isTrue:
			addConditionGauge("Stale", condition.Reason)
		case condition.Type != v1alpha1.ConditionFresh && isTrue:
			addConditionGauge(condition.Type, condition.Reason)
		}
	}
	gauges = append(gauges, newGauge(objectReadyDesc, readyValue, id.name.Namespace, id.kind, id.name.Name))
	c.byObject.Store(id, gauges)
}

// delete removes the gauges of an object.
func (c *gaugeCollector) delete(kind string, name types.NamespacedName) {
	c.byObject.Delete(objectID{kind: kind, name: name})
}

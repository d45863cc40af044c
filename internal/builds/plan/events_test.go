package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/valyala/fastjson"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// parseEntries parses each item of specs as YAML, and names the entries n0, n1 and so on.
func parseEntries[Spec any](t *testing.T, specs ...string) []configstore.Entry[Spec] {
	t.Helper()
	var entries []configstore.Entry[Spec]
	for i, spec := range specs {
		entry := configstore.Entry[Spec]{Name: fmt.Sprint("n", i)}
		assert.NoError(t, yaml.UnmarshalStrict([]byte(spec), &entry.Spec))
		entries = append(entries, entry)
	}
	return entries
}

// These are specs of EventDefinitions. The first two define the same event name.
const (
	buyButton   = "{event: Buy, web: {value: Buy}}"
	orderButton = "{event: Buy, web: {value: Order}}"
	helpButton  = "{event: Help, web: {value: Help}}"
)

// An event name selects both the events that were sent with it and the clicks that an EventDefinition gives it.
func TestResolveEvents_NameSelectsDefinedClicksAndSentEvents(t *testing.T) {
	events := []struct{ name, value string }{
		0: {"Buy", "Sent"},
		1: {"Element Clicked", "Buy"},
		2: {"Element Clicked", "Order"},
		3: {"Element Clicked", "Help"},
		4: {"Other", "Buy"},
	}
	for spec, expectedIndexes := range map[string][]int{
		`aggregate: {function: Count, event: Buy}`:                                     {0, 1, 2},
		`aggregate: {function: Count, event: Buy, where: "properties.value != 'Buy'"}`: {0, 2},
		`aggregate: {function: Count, where: "'Help' == event"}`:                       {3},
		`aggregate: {function: Count, where: "event != 'Buy'"}`:                        {3, 4},
		`aggregate: {function: Count, where: "event in ['Help', 'Other']"}`:            {3, 4},
		`groups: [{value: a, when: "did('Buy')"}]`:                                     {0, 1, 2},
		`quantiles: {buckets: 2, of: "count('Element Clicked', event == 'Buy') + 1"}`:  {1, 2},
	} {
		t.Run(spec, func(t *testing.T) {
			tag := plan.CompileAll(&configstore.Config{
				Events: parseEntries[v1alpha1.EventDefinitionSpec](t, buyButton, orderButton, helpButton),
				Tags:   parseEntries[v1alpha1.TagDefinitionSpec](t, spec),
			}, time.UTC)[0]
			var selection expr.Input
			if tag.Aggregate != nil {
				selection = expr.Input{Name: tag.Aggregate.Event, Where: tag.Aggregate.Where}
			} else {
				selection = tag.Inputs()[0]
			}

			var selectedIndexes []int
			for i, event := range events {
				variables := fastjson.MustParse(
					fmt.Sprintf(`{"event":%q,"properties":{"xpath":"/a","value":%q}}`, event.name, event.value))
				evaluator := expr.Evaluator{LookupVariable: func(name string) *fastjson.Value { return variables.Get(name) }}
				if (selection.Name == "" || selection.Name == event.name) && evaluator.EvalCondition(selection.Where) {
					selectedIndexes = append(selectedIndexes, i)
				}
			}
			assert.DeepEqual(t, "indexes of the selected events", selectedIndexes, expectedIndexes)
		})
	}
}

// newGraphWithEvents returns a graph in which tag/n0 counts the event Buy, segment/n0 depends on that tag, segment/n1
// uses the event Help, and tag/n1 names no event.
func newGraphWithEvents(t *testing.T, eventSpecs ...string) *plan.Graph {
	t.Helper()
	return plan.NewGraph(plan.CompileAll(&configstore.Config{
		Events: parseEntries[v1alpha1.EventDefinitionSpec](t, eventSpecs...),
		Tags: parseEntries[v1alpha1.TagDefinitionSpec](t,
			"aggregate: {function: Count, event: Buy}", "aggregate: {function: Count}"),
		Segments: parseEntries[v1alpha1.SegmentSpec](t, "match: tag('n0') > 1", "match: did('Help')"),
	}, time.UTC), nil)
}

func TestDependencyNames_ListsUsedEventDefinitions(t *testing.T) {
	tag := newGraphWithEvents(t, buyButton, helpButton, orderButton).Order[0]
	assert.DeepEqual(t, "dependencies", tag.DependencyNames(), []string{"eventdefinition/n0", "eventdefinition/n2"})
}

func TestResolveEvents_ChangesOnlyTheVersionsOfDependents(t *testing.T) {
	original := newGraphWithEvents(t, buyButton, helpButton)
	dependentsOfBuy := []string{"tag/n0", "segment/n0"}
	tests := []struct {
		name                 string
		eventSpecs, expected []string
	}{
		{"no change", []string{buyButton, helpButton}, nil},
		{"unused addition", []string{buyButton, helpButton, "{event: Leave, web: {value: Leave}}"}, nil},
		{"addition", []string{buyButton, helpButton, orderButton}, dependentsOfBuy},
		{"edit", []string{orderButton, helpButton}, dependentsOfBuy},
		{"deletion", []string{buyButton}, []string{"segment/n1"}},
		{"suspension", []string{"{event: Buy, web: {value: Buy}, suspend: true}", helpButton}, dependentsOfBuy},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var changed []string
			for _, step := range newGraphWithEvents(t, test.eventSpecs...).Order {
				if step.Version != original.Steps[step.Ref].Version {
					changed = append(changed, step.String())
				}
			}
			assert.DeepEqual(t, "objects with a new version", changed, test.expected)
		})
	}
}

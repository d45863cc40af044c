package plan

import (
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// compileSegments compiles segments that are written as "NAME=MATCH".
func compileSegments(t *testing.T, sources ...string) []*Definition {
	t.Helper()
	var definitions []*Definition
	for _, source := range sources {
		name, match, _ := strings.Cut(source, "=")
		spec := v1alpha1.SegmentSpec{Match: v1alpha1.Expression(match)}
		definition, err := CompileSegment(configstore.Entry[v1alpha1.SegmentSpec]{Name: name, Spec: spec}, time.UTC)
		assert.NoError(t, err)
		definitions = append(definitions, definition)
	}
	return definitions
}

// joinNames returns the names of steps, separated by spaces.
func joinNames(steps []*Step) string {
	var names []string
	for _, step := range steps {
		names = append(names, step.Name)
	}
	return strings.Join(names, " ")
}

func TestNewGraph_BlocksCyclesAndMissingReferences(t *testing.T) {
	graph := NewGraph(compileSegments(t,
		"a=segment('b')", "b=segment('a')", "self=segment('self')", "downstream=segment('a')",
		"typo=segment('buyres')", "buyers=did('Order')"), nil)
	expected := map[string]struct {
		reason  BlockReason
		message string
	}{
		"a":          {reason: BlockCycle, message: "segment/a uses segment/b, which uses segment/a"},
		"b":          {reason: BlockCycle, message: "segment/b uses segment/a, which uses segment/b"},
		"self":       {reason: BlockCycle, message: "segment/self uses segment/self"},
		"downstream": {reason: BlockUpstream, message: "waiting for segment/a"},
		"typo":       {reason: BlockMissingReference, message: `did you mean "buyers"`},
		"buyers":     {},
	}
	assert.Equal(t, "step count", len(graph.Order), len(expected))
	for _, step := range graph.Order {
		assert.Equal(t, "block reason of "+step.Name, step.BlockReason, expected[step.Name].reason)
		assert.Contains(t, step.BlockMessage, expected[step.Name].message)
	}
	assert.Equal(t, "due steps", joinNames(graph.ListDueSteps(nil, "2026-03-01", time.Time{})), "buyers")
}

// Each case builds every step, applies its changes, and checks which steps are then due. Once those are built too, none
// may be due.
func TestDueSteps_AfterChanges(t *testing.T) {
	const today = "2026-03-01"
	// These are indexes into the definitions. top depends on middle, and middle on base.
	const top, middle, base, unrelated = 0, 1, 2, 3
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

	type change func([]*Definition, buildstore.Index)
	editStep := func(index int) change {
		return func(definitions []*Definition, _ buildstore.Index) { definitions[index].Digest = "edited" }
	}
	requestUnrelated := func(definitions []*Definition, _ buildstore.Index) { definitions[unrelated].addRequest("now") }
	suspendMiddle := func(definitions []*Definition, _ buildstore.Index) { definitions[middle].Suspended = true }
	failUnrelated := func(age time.Duration) change {
		return func(definitions []*Definition, builds buildstore.Index) {
			result := builds[definitions[unrelated].Ref].Latest
			result.Error = "failed"
			result.BuiltAt = now.Add(-age)
			builds.Record(result)
		}
	}
	tests := []struct {
		name          string
		changes       []change
		scheduledDate string
		expected      string
	}{
		{"no change", nil, today, ""},
		{"next day", nil, "2026-03-02", "base middle top unrelated"},
		{"two weeks later", nil, "2026-03-15", "base middle top unrelated"},
		{"edit upstream", []change{editStep(base)}, today, "base middle top"},
		{"edit downstream", []change{editStep(top)}, today, "base middle top"},
		{"request", []change{requestUnrelated}, today, "unrelated"},
		{"suspension", []change{suspendMiddle}, today, ""},
		{"next day while suspended", []change{suspendMiddle}, "2026-03-02", "base top unrelated"},
		{"edit upstream of a suspended step", []change{suspendMiddle, editStep(base)}, today, "base"},
		{"recent failure", []change{failUnrelated(time.Minute)}, today, ""},
		{"old failure", []change{failUnrelated(failureRetryDelay)}, today, "unrelated"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			definitions := compileSegments(t,
				"top=segment('middle')", "middle=segment('base')", "base=did('a')", "unrelated=did('b')")
			builds := buildstore.Index{}
			buildDueSteps := func(scheduledDate string) string {
				dueSteps := NewGraph(definitions, builds).ListDueSteps(builds, scheduledDate, now)
				for _, step := range dueSteps {
					builds.Record(buildstore.Result{
						Ref: step.Ref, Version: step.Version, ScheduledDate: scheduledDate, Requests: step.Requests,
					})
				}
				return joinNames(dueSteps)
			}
			buildDueSteps(today)
			for _, applyChange := range test.changes {
				applyChange(definitions, builds)
			}

			assert.Equal(t, "due steps", buildDueSteps(test.scheduledDate), test.expected)
			assert.Equal(t, "due steps after building those", buildDueSteps(test.scheduledDate), "")
		})
	}
}

func TestNeedsFullBuild_OnlyUntilTheRequestIsHandled(t *testing.T) {
	const fullRequest = FullBuildPrefix + "1"
	tests := []struct {
		name    string
		request string
		// handledRequests holds, by segment name, the request that its latest build handled. The segment "due" is due.
		handledRequests map[string]string
		expected        bool
	}{
		{"ordinary request", "1", map[string]string{"due": "0"}, false},
		{"new request", fullRequest, map[string]string{"due": "0"}, true},
		{"second request", fullRequest, map[string]string{"due": FullBuildPrefix + "0"}, true},
		{"handled request", fullRequest, map[string]string{"due": fullRequest}, false},
		{"handled only by another object", fullRequest, map[string]string{"due": "0", "other": fullRequest}, true},
		{"new object with a new request", fullRequest, map[string]string{"other": "0"}, true},
		{"new object under the Project's old request", fullRequest, map[string]string{"other": fullRequest}, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			step := &Step{Definition: compileSegments(t, "due=did('a')")[0]}
			step.addRequest(test.request)
			builds := buildstore.Index{}
			for name, request := range test.handledRequests {
				builds.Record(buildstore.Result{Ref: buildstore.Ref{Kind: step.Kind, Name: name}, Requests: []string{request}})
			}
			assert.Equal(t, "needs a full build", NeedsFullBuild([]*Step{step}, builds), test.expected)
		})
	}
}

// Package cep (complex event processing) compiles a CEPRule and finds its matches in each person's events.
//
// [Compile] turns a spec into a [Rule]. An [Engine] buffers the relevant events of each person and searches them for
// matches. The package does no I/O, so the rules worker, `footfall rule test` and a backtest all get the same matches.
//
// A start is a buffered event that can be the first event of a match. Its window ends Rule.Within after it. An absence
// rule is one whose last step is NotFollowedBy: it matches when a window ends without the forbidden event.
package cep

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

// causePrefix is the prefix of the source of every event that a rule emits. It cannot collide with the name of a
// TrackingConfig, which contains no slash.
const causePrefix = "ceprule/"

// Rule is a compiled CEPRule. It is immutable, and so safe for concurrent use.
type Rule struct {
	Name string
	// Revision is a hash of everything that determines which events match.
	Revision string
	// Since is when Revision took effect. The rule ignores events that are dated or were received before it.
	Since time.Time

	Steps []Step
	// Within is the exclusive upper bound on the time from the first to the last event of a match.
	Within time.Duration
	// Grace is how long after the end of a window the rule waits for late events.
	Grace time.Duration
	// AfterMatch determines which overlapping matches are skipped after a match.
	AfterMatch v1alpha1.AfterMatch
	RunOn      v1alpha1.RunOn
	// Sources names the sources (TrackingConfigs) whose events the rule accepts. If it is empty, the rule accepts all.
	Sources []string

	// Reads lists the parts of an event that the steps or the payload may read.
	Reads FieldMask

	// Audience is the condition that a person must satisfy for a match to fire, or nil for everyone.
	Audience *expr.Node
	Cap      plan.Cap
	Payload  plan.Payload
	Outputs  []v1alpha1.Output
	// References lists every reference to a tag, a segment, a source or a destination.
	References []plan.Reference
	// DataNames holds the events, properties and traits that the spec names, perhaps with duplicates. For a device
	// rule, it omits those that may never be sent to the server.
	DataNames []expr.DataName
}

// Step is one element of a pattern. An event satisfies it if it has one of EventNames and meets both conditions.
type Step struct {
	Name string
	// Follows is the step's contiguity or negation relative to the previous step.
	Follows v1alpha1.Follows
	// Min and Max bound the number of events that the step takes. A Max of 0 is no upper bound.
	Min, Max int
	// Consecutive requires the repeats of the step to be adjacent events.
	Consecutive bool
	// EventNames are stored event names (EventDefinitions are already expanded), or nil for any event.
	EventNames []string
	// LocalCondition reads only the event itself. It may be nil.
	LocalCondition *expr.Node
	// CorrelatedCondition also reads the events of earlier steps. It may be nil.
	CorrelatedCondition *expr.Node
}

// IsNegated reports whether the step forbids its event.
func (s *Step) IsNegated() bool {
	return s.Follows == v1alpha1.NotNext || s.Follows == v1alpha1.NotFollowedBy
}

// Cause returns "ceprule/NAME". It identifies the rule in the table of recorded matches (firings.cause), and is the
// source of the events that the rule emits.
func (r *Rule) Cause() string { return causePrefix + r.Name }

// NeedsAllEvents reports whether the rule must receive events of every name, because a step accepts any event or
// requires two events to be adjacent.
func (r *Rule) NeedsAllEvents() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool {
		return s.EventNames == nil || s.Consecutive || s.Follows == v1alpha1.Next || s.Follows == v1alpha1.NotNext
	})
}

// ListEventNames returns the distinct event names of all steps, sorted.
func (r *Rule) ListEventNames() []string {
	var names []string
	for _, step := range r.Steps {
		names = append(names, step.EventNames...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// WithoutPayload returns a copy of r that has no Payload, and reads only the event fields that its steps need.
func (r *Rule) WithoutPayload() *Rule {
	rule := *r
	rule.Payload = nil
	rule.Reads = newFieldMask(&rule)
	return &rule
}

// lastFollows returns the Follows of the last step.
func (r *Rule) lastFollows() v1alpha1.Follows { return r.Steps[len(r.Steps)-1].Follows }

// isRuleOutput reports whether e was emitted by a rule, or is the SDK's report of a match in the browser. Only a step
// that names such an event can match it, so the dependencies between rules are known from their specs.
func isRuleOutput(e *Event) bool {
	return strings.HasPrefix(e.Source, causePrefix) || strings.HasPrefix(e.MessageID, causePrefix)
}

// acceptsSource reports whether the rule accepts events from source. The events that a server rule emits pass every
// Sources filter. The events that a rule in the browser emits keep the page's source and are filtered by it, because
// any page could claim to have emitted them.
func (r *Rule) acceptsSource(source string) bool {
	return len(r.Sources) == 0 || slices.Contains(r.Sources, source) || strings.HasPrefix(source, causePrefix)
}

// EmitsEvents reports whether one of the rule's outputs is an event.
func (r *Rule) EmitsEvents() bool {
	return slices.ContainsFunc(r.Outputs, func(output v1alpha1.Output) bool { return output.Event != "" })
}

// canTrigger reports whether an event that r emits can be part of a match of other.
func (r *Rule) canTrigger(other *Rule) bool {
	for _, output := range r.Outputs {
		for _, step := range other.Steps {
			if !step.IsNegated() && slices.Contains(step.EventNames, output.Event) {
				return true
			}
		}
	}
	return false
}

// CheckCycle returns an error if the output events of r can trigger r again, directly or through the given rules.
func (r *Rule) CheckCycle(rules []*Rule) error {
	visited := map[string]bool{r.Name: true}
	// findPath returns the names of the rules on a path from the given rule to r, or nil if there is none.
	var findPath func(from *Rule) []string
	findPath = func(from *Rule) []string {
		if from.canTrigger(r) {
			return []string{from.Name, r.Name}
		}
		for _, next := range rules {
			if visited[next.Name] || !from.canTrigger(next) {
				continue
			}
			visited[next.Name] = true
			if path := findPath(next); path != nil {
				return append([]string{from.Name}, path...)
			}
		}
		return nil
	}
	cycle := findPath(r)
	if cycle == nil {
		return nil
	}
	return fmt.Errorf("spec.outputs: the rules form a cycle: %s feeds %s",
		cycle[0], strings.Join(cycle[1:], ", which feeds "))
}

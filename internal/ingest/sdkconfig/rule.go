package sdkconfig

import (
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/realtime/cep"
)

// Rule is a cep.Rule (a pattern over a sequence of events) in the form in which the SDK runs it on a device.
// sdk/src/rules/rule.ts declares the same type in TypeScript.
type Rule struct {
	Name string `json:"name"`
	// Version changes when a device must discard the events that it has buffered for the rule.
	Version string `json:"version"`
	// Source is the name of the TrackingConfig, and the value of the variable source in the rule's expressions.
	Source string `json:"source"`
	// SinceMillis is the Unix time before which events are ignored.
	SinceMillis int64  `json:"since"`
	Steps       []Step `json:"steps"`
	// WithinMillis is the exclusive limit on the duration of a match.
	WithinMillis int64 `json:"within"`
	// GraceMillis is how long after the end of the WithinMillis window the rule waits for late events.
	GraceMillis int64 `json:"grace"`
	// SkipPastLastEvent and NoSkip encode afterMatch. If both are false, it is SkipToNext.
	SkipPastLastEvent bool `json:"pastLast,omitempty"`
	NoSkip            bool `json:"noSkip,omitempty"`
	// NeedsAllEvents is true if events that match no step can also affect the result, as with Next.
	NeedsAllEvents bool          `json:"seesAll,omitempty"`
	FieldMask      cep.FieldMask `json:"keep"`
	// CapTimes and CapPerMillis are the frequency cap: the rule fires at most CapTimes times in CapPerMillis. They are
	// 0 for no cap.
	CapTimes     int                     `json:"times"`
	CapPerMillis int64                   `json:"per"`
	Payload      map[string]expr.SDKTree `json:"payload"`
	Outputs      []v1alpha1.Output       `json:"outputs"`
}

// Step is a cep.Step in the form in which the SDK runs it.
type Step struct {
	Name string `json:"name"`
	// Min and Max bound the number of events that the step takes. A Max of 0 is no upper bound.
	Min int `json:"min"`
	Max int `json:"max,omitempty"`
	// EventNames lists the names of the events that the step accepts, or is empty for any.
	EventNames []string `json:"names,omitempty"`
	// LocalCondition reads only the event itself. CorrelatedCondition also reads the events of earlier steps.
	LocalCondition      expr.SDKTree `json:"own,omitempty"`
	CorrelatedCondition expr.SDKTree `json:"linked,omitempty"`
	// IsNegated, IsNext and IsFollowedByAny encode follows. NotNext sets the first two, and FollowedBy sets none.
	IsNegated       bool `json:"not,omitempty"`
	IsNext          bool `json:"next,omitempty"`
	IsFollowedByAny bool `json:"any,omitempty"`
	// Consecutive requires the repeats of the step to be adjacent events.
	Consecutive bool `json:"consecutive,omitempty"`
}

// CompileRules converts deviceRules to the SDK's form. It leaves out the rules that do not accept the events of source,
// which is the name of a TrackingConfig.
func CompileRules(source string, deviceRules []*cep.Rule) []Rule {
	var rules []Rule
	for _, rule := range deviceRules {
		if len(rule.Sources) == 0 || slices.Contains(rule.Sources, source) {
			rules = append(rules, convertRule(source, rule))
		}
	}
	return rules
}

// convertRule returns rule in the SDK's form, for the named source. It also computes the rule's Version.
func convertRule(source string, rule *cep.Rule) Rule {
	converted := Rule{
		Name: rule.Name,
		// The mask is part of the version, because buffered events may lack the fields that an edited payload reads.
		Version:           digest.HashJSON(rule.Revision, rule.Since.UnixMilli(), rule.Reads),
		Source:            source,
		SinceMillis:       rule.Since.UnixMilli(),
		WithinMillis:      rule.Within.Milliseconds(),
		GraceMillis:       rule.Grace.Milliseconds(),
		SkipPastLastEvent: rule.AfterMatch == v1alpha1.SkipPastLastEvent,
		NoSkip:            rule.AfterMatch == v1alpha1.NoSkip,
		NeedsAllEvents:    rule.NeedsAllEvents(),
		FieldMask:         rule.Reads,
		CapTimes:          rule.Cap.Times,
		CapPerMillis:      rule.Cap.Per.Milliseconds(),
		// Neither may be encoded as null.
		Payload: map[string]expr.SDKTree{},
		Outputs: append([]v1alpha1.Output{}, rule.Outputs...),
	}
	for _, step := range rule.Steps {
		converted.Steps = append(converted.Steps, convertStep(step))
	}
	for key, node := range rule.Payload {
		converted.Payload[key] = node.ToSDKTree()
	}
	return converted
}

// convertStep returns step in the SDK's form.
func convertStep(step cep.Step) Step {
	return Step{
		Name:                step.Name,
		Min:                 step.Min,
		Max:                 step.Max,
		EventNames:          step.EventNames,
		LocalCondition:      convertOptionalCondition(step.LocalCondition),
		CorrelatedCondition: convertOptionalCondition(step.CorrelatedCondition),
		IsNegated:           step.IsNegated(),
		IsNext:              step.Follows == v1alpha1.Next || step.Follows == v1alpha1.NotNext,
		IsFollowedByAny:     step.Follows == v1alpha1.FollowedByAny,
		Consecutive:         step.Consecutive,
	}
}

// convertOptionalCondition returns condition in the SDK's form, or nil if condition is nil.
func convertOptionalCondition(condition *expr.Node) expr.SDKTree {
	if condition == nil {
		return nil
	}
	return condition.ToSDKTree()
}

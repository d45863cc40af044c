package profile

import (
	"slices"
	"time"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// MemberValue is the value of a segment for a person who is a member. For anyone else the value is "".
const MemberValue = "true"

// FormatMembership returns the value of a segment: MemberValue if isMember, and otherwise "".
func FormatMembership(isMember bool) string {
	if isMember {
		return MemberValue
	}
	return ""
}

// EvalContext holds the inputs for evaluating expressions about one person in Go. An EvalContextLoader loads it for
// specific expressions, and any other input may be missing. The zero EvalContext is a person with no data. It is not
// safe for concurrent use.
//
// Values are passed around as JSON strings, and "" is a missing value.
type EvalContext struct {
	// Profile supplies the tags, segments and traits that are not computed from events.
	wire.Profile
	// snapshot decides which tags and segments are computed. If it is nil, none are.
	snapshot *EvalSnapshot
	// exists is true if the person has a stored event. It is loaded only after EvalPlan.AddExistence.
	exists bool
	// aggregates holds each query's values for all the people who were loaded together. This person's value is at the
	// position in the field index.
	aggregates map[evalQueryKey][]string
	index      int
	// definitionValues memoizes EvaluateDefinition.
	definitionValues map[buildstore.Ref]string
}

// Exists reports whether the person has any stored event. It is valid only after EvalPlan.AddExistence.
func (c *EvalContext) Exists() bool { return c.exists }

// ResolveInput returns the value of input, or nil if it is missing. It implements expr.Evaluator.LookupInput.
func (c *EvalContext) ResolveInput(input expr.Input) *fastjson.Value {
	return c.resolveInputAsOf(input, time.Time{})
}

// Satisfies reports whether condition is true for the person. A nil condition is true for everyone.
func (c *EvalContext) Satisfies(condition *expr.Node) bool {
	return condition == nil || c.newEvaluator(time.Time{}).EvalCondition(condition)
}

// EvaluateDefinition returns the person's value of a tag or a segment that was passed to EvalPlan.AddDefinition.
func (c *EvalContext) EvaluateDefinition(definition *plan.Definition) string {
	if definition.Match == nil && definition.Groups == nil {
		value, _ := c.getAggregate(newDefinitionInput(definition), definition.AsOf)
		return value
	}
	if value, ok := c.definitionValues[definition.Ref]; ok {
		return value
	}
	value := c.evaluateConditions(definition)
	if c.definitionValues == nil {
		c.definitionValues = map[buildstore.Ref]string{}
	}
	c.definitionValues[definition.Ref] = value
	return value
}

// evaluateConditions returns the value of a definition that has a Match condition or Groups. As in a build, a person
// who has no stored event, or had none at the definition's AsOf, has no value.
func (c *EvalContext) evaluateConditions(definition *plan.Definition) string {
	if !c.exists {
		return ""
	}
	if !definition.AsOf.IsZero() {
		if eventCount, _ := c.getAggregate(anyEventInput, definition.AsOf); eventCount == "" {
			return ""
		}
	}
	evaluator := c.newEvaluator(definition.AsOf)
	if definition.Match != nil && evaluator.EvalCondition(definition.Match) {
		return MemberValue
	}
	for _, group := range definition.Groups {
		if evaluator.EvalCondition(group.When) {
			return string(evaluator.EvalJSON(group.Value))
		}
	}
	return ""
}

// newEvaluator returns an evaluator whose counts and traits are as of asOf, or current if asOf is zero.
func (c *EvalContext) newEvaluator(asOf time.Time) *expr.Evaluator {
	lookupInput := func(input expr.Input) *fastjson.Value { return c.resolveInputAsOf(input, asOf) }
	return &expr.Evaluator{LookupInput: lookupInput}
}

// resolveInputAsOf parses the value of input. A count and a segment are never missing: they default to 0 and false.
func (c *EvalContext) resolveInputAsOf(input expr.Input, asOf time.Time) *fastjson.Value {
	value := c.getInputValue(input, asOf)
	if value == "" {
		switch input.Kind {
		case expr.InputCount:
			value = "0"
		case expr.InputSegment:
			value = "false"
		default:
			return nil
		}
	}
	// Invalid JSON gives nil, which is a missing value.
	parsed, _ := fastjson.Parse(value)
	return parsed
}

// getInputValue returns the value of input as JSON, or the empty string if it is missing. The value is computed from
// events if the data for that was loaded, and otherwise comes from the profile.
func (c *EvalContext) getInputValue(input expr.Input, asOf time.Time) string {
	if definition := c.snapshot.findComputable(buildstore.Ref{Kind: input.Kind, Name: input.Name}); definition != nil {
		return c.EvaluateDefinition(definition)
	}
	switch input.Kind {
	case expr.InputTag:
		return string(c.Tags[input.Name])
	case expr.InputSegment:
		return FormatMembership(slices.Contains(c.Segments, input.Name))
	}
	value, isLoaded := c.getAggregate(input, asOf)
	if !isLoaded && input.Kind == expr.InputTrait {
		return string(c.Traits[input.Name])
	}
	return value
}

// getAggregate returns the person's value of the aggregate for input, and whether that aggregate was loaded.
func (c *EvalContext) getAggregate(input expr.Input, asOf time.Time) (value string, isLoaded bool) {
	values, isLoaded := c.aggregates[newEvalQueryKey(input, asOf)]
	if !isLoaded {
		return "", false
	}
	return values[c.index], true
}

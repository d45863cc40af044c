package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

// Aggregate defines a tag whose value is a function of each person's events.
type Aggregate struct {
	// Event and Where select the events, by name and by condition. Either may be empty.
	Event string
	Where *expr.Node
	// ActivityOnly is true if an event must also be activity.
	ActivityOnly bool
	// Of is the value of each event that Function takes, or nil if it takes none.
	Of       *expr.Node
	Function v1alpha1.Function
	// Top is the length of the list that MostFrequent returns, or 0 for a single value.
	Top int32
	// Last is the look-back window, or zero for all time.
	Last timespan.Span
}

// Group is one item of a tag's spec.groups. A person gets the Value of the first group whose condition When they meet.
type Group struct{ Value, When *expr.Node }

// Quantiles defines a tag that ranks people by the number Of, and gives each a score from 1 to Buckets.
type Quantiles struct {
	Of         *expr.Node
	Buckets    int32
	Descending bool
}

// Upload defines a tag whose values are uploaded.
type Upload struct {
	// ListID identifies the latest upload. external.ResolveInputs sets it, and it is 0 if there has been none.
	ListID uint64
}

// CompileTag compiles a TagDefinition. The error joins one error for each invalid field.
func CompileTag(entry configstore.Entry[v1alpha1.TagDefinitionSpec], zone *time.Location) (*Definition, error) {
	spec := entry.Spec
	c := newCompiler(buildstore.Ref{Kind: expr.InputTag, Name: entry.Name}, entry.BuildRequest, spec.AsOf, zone)
	c.Suspended = spec.Suspend
	c.compileRefresh(spec.Refresh)
	if c.Live && spec.Trait == "" && spec.Aggregate == nil {
		c.addErrorf("spec.refresh", "only a trait or an aggregate tag can be Live; a live segment may use any tag")
	}

	c.Trait = spec.Trait
	if spec.Aggregate != nil {
		c.Aggregate = c.compileAggregate(spec.Aggregate)
	}
	for i, group := range spec.Groups {
		field := fmt.Sprintf("spec.groups[%d].when", i)
		c.Groups = append(c.Groups, Group{
			Value: &expr.Node{Op: expr.OpLiteral, Type: expr.TypeString, Value: group.Value},
			When:  c.compileExpression(field, group.When, expr.CompileCondition, expr.PersonScope),
		})
	}
	if spec.Quantiles != nil {
		c.Quantiles = &Quantiles{
			Of:         c.compileNumber("spec.quantiles.of", "a score", spec.Quantiles.Of, expr.PersonScope),
			Buckets:    spec.Quantiles.Buckets,
			Descending: spec.Quantiles.Order == "Descending",
		}
	}
	if spec.Template != nil {
		c.TemplateCall = &TemplateCall{
			Ref:       buildstore.Ref{Kind: KindTemplate, Name: spec.Template.Name},
			Arguments: spec.Template.Parameters,
		}
	}
	if spec.Upload != nil {
		c.Upload = &Upload{}
	}

	// A change of the digest causes a rebuild, so the digest omits the fields that do not affect the tag's values.
	spec.Suspend = false
	spec.Path = nil
	spec.Refresh = normalizeRefresh(spec.Refresh)
	c.Digest = digest.HashJSON(entry.UID, spec)
	return c.finish()
}

// argumentTypes maps each aggregate function to the type of its spec.aggregate.of, or to "" if it takes none.
var argumentTypes = map[v1alpha1.Function]expr.Type{
	v1alpha1.Count:          "",
	v1alpha1.ActiveDays:     "",
	v1alpha1.DaysSinceFirst: "",
	v1alpha1.DaysSinceLast:  "",
	v1alpha1.Sum:            expr.TypeNumber,
	v1alpha1.Min:            expr.TypeNumber,
	v1alpha1.Max:            expr.TypeNumber,
	v1alpha1.Average:        expr.TypeNumber,
	v1alpha1.CountDistinct:  expr.TypeDynamic,
	v1alpha1.First:          expr.TypeDynamic,
	v1alpha1.Last:           expr.TypeDynamic,
	v1alpha1.MostFrequent:   expr.TypeDynamic,
}

// compileAggregate compiles a tag's spec.aggregate, and records an error for each invalid field.
func (c *compiler) compileAggregate(spec *v1alpha1.Aggregate) *Aggregate {
	aggregate := &Aggregate{Event: spec.Event, Function: spec.Function, Top: spec.Top}
	aggregate.Where = c.compileOptional("spec.aggregate.where", spec.Where, expr.CompileCondition, expr.EventScope)
	aggregate.ActivityOnly = c.limitToActivity(aggregate.Event, aggregate.Where)
	aggregate.Of = c.compileAggregateArgument(spec)
	if spec.Top != 0 && spec.Function != v1alpha1.MostFrequent {
		c.addErrorf("spec.aggregate.top", "only MostFrequent gives a list")
	}
	aggregate.Last = c.parseSpan("spec.aggregate.last", spec.Last)
	return aggregate
}

// compileAggregateArgument checks spec.Function, and compiles spec.Of if the function takes it.
func (c *compiler) compileAggregateArgument(spec *v1alpha1.Aggregate) *expr.Node {
	const field = "spec.aggregate.of"
	argumentType, isKnown := argumentTypes[spec.Function]
	switch {
	case !isKnown:
		var names []string
		for _, function := range slices.Sorted(maps.Keys(argumentTypes)) {
			names = append(names, string(function))
		}
		c.addErrorf("spec.aggregate.function", "%q is not one of %s%s",
			spec.Function, strings.Join(names, ", "), suggest.FormatHint(string(spec.Function), names))
	case argumentType == "" && spec.Of != "":
		c.addErrorf(field, "%s takes no value; remove it, or use a function such as CountDistinct or Sum", spec.Function)
	case argumentType != "" && spec.Of == "":
		c.addErrorf(field, "%s needs a value of each event, such as properties.total", spec.Function)
	case argumentType == expr.TypeNumber:
		return c.compileNumber(field, string(spec.Function), spec.Of, expr.EventScope)
	case argumentType == expr.TypeDynamic:
		return c.compileExpression(field, spec.Of, expr.CompileValue, expr.EventScope)
	}
	return nil
}

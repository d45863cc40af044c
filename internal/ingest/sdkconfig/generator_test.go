//go:build slow

package sdkconfig_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
)

// generator makes random rules and events. It uses few distinct names and values, so that the rules often match.
type generator struct{ *rand.Rand }

// pickOne returns a random element of choices. A choice that is listed twice is twice as likely.
func pickOne[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// In these expression templates, @ stands for the name of an earlier step.
var (
	conditionTemplates = []string{
		"properties.sku == @.properties.sku",
		"properties.sku != @.properties.sku",
		"properties.price >= @.properties.price",
		"event != @.event",
		"timestamp > @.timestamp",
		"count(@) < 3",
		"!has(@.event) || properties.price > 0.1",
		"@.exists(e, e.properties.sku == properties.sku)",
		"sum(@.map(e, e.properties.price)) + properties.price >= 0.8",
		"page == @.page && source == 'web' && type == 'track' && !@.trusted && properties.sku in ['x', 'y']",
	}
	payloadTemplates = []string{
		"@.properties.sku",
		"@.properties",
		"@.timestamp",
		"count(@)",
		"sum(@.map(e, e.properties.price))",
		"@.properties.price / 3",
		"@.map(e, [e.event, e.timestamp, e.page, e.source, e.type, e.trusted])",
		"@.properties.price > 0.5",
		"@.map(e, e.properties)",
		"@.properties[@.properties.sku]",
		"@.properties.x.y",
		"has(@.properties.x)",
		"@[0].properties.sku",
	}
)

// generateExpression picks a random template from templates, and replaces its @ with a random name from stepNames.
func (g generator) generateExpression(templates, stepNames []string) v1alpha1.Expression {
	template := pickOne(g, templates...)
	return v1alpha1.Expression(strings.ReplaceAll(template, "@", pickOne(g, stepNames...)))
}

// generateRuleSpec returns a device rule with two to four steps. It may be invalid.
func (g generator) generateRuleSpec() v1alpha1.CEPRuleSpec {
	spec := v1alpha1.CEPRuleSpec{
		Pattern: v1alpha1.Pattern{
			RunOn:      v1alpha1.OnDevice,
			Within:     pickOne[v1alpha1.Duration](g, "3s", "6s", "10s"),
			AfterMatch: pickOne(g, v1alpha1.SkipPastLastEvent, v1alpha1.SkipToNext, v1alpha1.NoSkip),
		},
		Grace:   pickOne[v1alpha1.Duration](g, "", "", "2s"),
		Outputs: []v1alpha1.Output{{Event: outputEventName}},
	}
	// NoSkip gives simultaneous matches, and it is undefined which of them a cap admits.
	if spec.AfterMatch != v1alpha1.NoSkip && g.IntN(3) == 0 {
		spec.Cap = &v1alpha1.Cap{Times: pickOne[int32](g, 1, 2), Per: "5s"}
	}
	var positiveSteps []string
	for i := range 2 + g.IntN(3) {
		step := g.generateStep(i, positiveSteps)
		spec.Steps = append(spec.Steps, step)
		if !isNegated(step) {
			positiveSteps = append(positiveSteps, step.Name)
		}
	}
	spec.Payload = v1alpha1.Payload{
		"one":   g.generateExpression(payloadTemplates, positiveSteps),
		"other": g.generateExpression(payloadTemplates, positiveSteps),
	}
	return spec
}

// generateStep returns a random step for position index in a rule. Its condition may refer to a step named in
// earlierSteps.
func (g generator) generateStep(index int, earlierSteps []string) v1alpha1.Step {
	step := v1alpha1.Step{Name: fmt.Sprint("s", index), Event: pickOne(g, "a", "a", "b", "b", "c", "")}
	if index > 0 {
		step.Follows = pickOne(g, v1alpha1.FollowedBy, v1alpha1.FollowedBy, v1alpha1.Next, v1alpha1.FollowedByAny,
			v1alpha1.NotNext, v1alpha1.NotFollowedBy)
	}
	if index > 0 && g.IntN(4) > 0 {
		step.Where = g.generateExpression(conditionTemplates, earlierSteps)
	} else if g.IntN(3) == 0 {
		step.Where = "properties.price > 0.1"
	}
	if !isNegated(step) && g.IntN(3) == 0 {
		step.Repeat = &v1alpha1.Repeat{
			Min:         new(pickOne[int32](g, 0, 1, 1, 2)),
			Max:         pickOne(g, nil, new(int32(2)), new(int32(3))),
			Consecutive: g.IntN(3) == 0,
		}
	}
	return step
}

// generateEvents returns the events of one visit, in time order.
func (g generator) generateEvents() []inputEvent {
	var events []inputEvent
	var nowMillis int64
	for i := range 6 + g.IntN(14) {
		nowMillis += pickOne[int64](g, 0, 1000, 1000, 2000, 2999)
		properties := map[string]any{
			"i":     i,
			"sku":   pickOne[any](g, "x", "x", "y", 7, nil),
			"price": pickOne[any](g, 0.1, 0.7, "0.7", 2, "free"),
			"x":     pickOne[any](g, nil, 1, map[string]any{"y": map[string]any{"z": i}}),
		}
		events = append(events, inputEvent{
			Name:       pickOne(g, "a", "a", "b", "b", "c"),
			TimeMillis: nowMillis,
			Properties: properties,
			Reload:     g.IntN(4) == 0,
		})
	}
	return events
}

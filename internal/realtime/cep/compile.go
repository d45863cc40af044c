package cep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

// defaultServerGrace is the Grace of a server rule without spec.grace. The default for a device rule is 0.
const defaultServerGrace = 2 * time.Minute

// compiler builds a Rule and collects the validation errors of its spec.
type compiler struct {
	Rule
	zone             *time.Location
	eventDefinitions plan.EventDefinitions
	// eventDefinitionVersions identifies the content of the EventDefinitions that the steps use.
	eventDefinitionVersions []string
	errs                    []error
}

// Compile compiles the rule in entry, whose spec must have its defaults applied. The returned error joins one error for
// each invalid field.
func Compile(
	entry configstore.Entry[v1alpha1.CEPRuleSpec], eventDefinitions plan.EventDefinitions, zone *time.Location,
) (*Rule, error) {
	spec := entry.Spec
	c := &compiler{
		zone:             zone,
		eventDefinitions: eventDefinitions,
		Rule: Rule{
			Name:       entry.Name,
			Since:      entry.Since,
			AfterMatch: spec.AfterMatch,
			RunOn:      spec.RunOn,
			Sources:    spec.Sources,
			Outputs:    spec.Outputs,
		},
	}
	if spec.DSL != "" {
		c.compileDSL(spec.DSL)
	} else {
		c.compileSteps(spec.Steps)
	}
	c.Revision = digest.HashJSON(spec.Pattern, c.eventDefinitionVersions)
	c.Within = c.parseDuration("spec.within", spec.Within)
	if spec.Grace != "" {
		c.Grace = c.parseDuration("spec.grace", spec.Grace)
	} else if c.RunOn != v1alpha1.OnDevice {
		c.Grace = defaultServerGrace
	}
	for i, source := range spec.Sources {
		c.addReference(plan.KindSource, source, fmt.Sprintf("spec.sources[%d]", i))
	}
	c.compileAudience(spec)
	c.compileCap(spec)
	c.compilePayload(spec)
	c.checkOutputs(spec.Outputs)
	if err := errors.Join(c.errs...); err != nil {
		return nil, err
	}
	if c.RunOn == v1alpha1.OnDevice {
		c.removeUnsentDataNames()
	}
	c.Reads = newFieldMask(&c.Rule)
	return &c.Rule, nil
}

// CompileActiveRules compiles the rules in config that have the given runOn and are not suspended or blocked. It
// returns no error: a rule that fails to compile, or compiles to another revision than config records, is replaced by
// its version in previous, or omitted if previous has none.
//
// The revisions differ after an EventDefinition that the rule uses is edited, until the operator writes the rule to
// config again with a new Since.
func CompileActiveRules(
	config *configstore.Config, runOn v1alpha1.RunOn, zone *time.Location, previous []*Rule,
) []*Rule {
	eventDefinitions := plan.CompileEventDefinitions(config)
	var rules []*Rule
	for _, entry := range config.Rules {
		if entry.Spec.RunOn != runOn || entry.Since.IsZero() {
			continue
		}
		rule, err := Compile(entry, eventDefinitions, zone)
		if err == nil && rule.Revision == entry.Revision {
			rules = append(rules, rule)
			continue
		}
		index := slices.IndexFunc(previous, func(r *Rule) bool {
			return r.Name == entry.Name && r.Since.Equal(entry.Since)
		})
		if index >= 0 {
			rules = append(rules, previous[index])
		}
	}
	return rules
}

// addError records a validation error for field, which is a path such as spec.within.
func (c *compiler) addError(field, format string, args ...any) {
	c.errs = append(c.errs, fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
}

// addServerOnlyError records that field, in a rule that runs on the device (in the SDK), needs data that exists only on
// the server. data describes that data in the error message.
func (c *compiler) addServerOnlyError(field, data string) {
	c.addError(field, "only a server knows %s; remove it, or use runOn: Server", data)
}

// parseDuration parses the value of field, and records an error if it is invalid.
func (c *compiler) parseDuration(field string, value v1alpha1.Duration) time.Duration {
	span, err := timespan.Parse(string(value))
	if err != nil {
		c.addError(field, "%v", err)
	}
	return span.Duration()
}

// addReference records that field refers to the object with the given kind and name.
func (c *compiler) addReference(kind expr.InputKind, name, field string) {
	c.References = append(c.References, plan.Reference{Ref: buildstore.Ref{Kind: kind, Name: name}, Location: field})
}

// addDataNames adds the names in node to c.DataNames.
func (c *compiler) addDataNames(node *expr.Node) {
	c.DataNames = append(c.DataNames, node.DataNames()...)
}

// removeUnsentDataNames removes from the c.DataNames of a device rule those that the server may never see. A source can
// keep the events that the SDK captures on the device, and with them their keys. Every other event is sent.
func (c *compiler) removeUnsentDataNames() {
	isCaptured := func(eventName string) bool {
		return isBuiltInActionType(expr.DataName{Kind: expr.NameEvent, Name: eventName})
	}
	matchesCapturedEvents := slices.ContainsFunc(c.Steps, func(step Step) bool {
		return step.EventNames == nil || slices.ContainsFunc(step.EventNames, isCaptured)
	})
	c.DataNames = slices.DeleteFunc(c.DataNames, func(name expr.DataName) bool {
		return isBuiltInActionType(name) || (matchesCapturedEvents && name.Kind != expr.NameEvent)
	})
}

// resolvePersonExpression records the tags and segments that node, the expression in field, refers to. It returns node
// with its EventDefinitions expanded. It records an error if a device rule's expression reads the person's profile.
func (c *compiler) resolvePersonExpression(field string, node *expr.Node) *expr.Node {
	if c.RunOn == v1alpha1.OnDevice && len(node.Inputs()) > 0 {
		c.addServerOnlyError(field, "a person's tags, segments, traits and event counts")
	}
	c.References = append(c.References, plan.FindReferences(field, node)...)
	c.addDataNames(node)
	expanded, _ := c.eventDefinitions.Rewrite(node)
	return expanded
}

// compileAudience compiles spec.audience, if it is set, into c.Audience. A device rule cannot have an audience. A
// rule's audience is the condition that a person must satisfy for a match to fire.
func (c *compiler) compileAudience(spec v1alpha1.CEPRuleSpec) {
	const field = "spec.audience"
	if spec.Audience == "" {
		return
	}
	if c.RunOn == v1alpha1.OnDevice {
		c.addServerOnlyError(field, "who is in an audience")
		return
	}
	node, err := expr.CompileCondition(string(spec.Audience), expr.PersonScope.WithZone(c.zone))
	if err != nil {
		c.addError(field, "%v", err)
		return
	}
	c.Audience = c.resolvePersonExpression(field, node)
}

// compileCap compiles spec.cap, the limit on how often the rule fires for one person, into c.Cap.
func (c *compiler) compileCap(spec v1alpha1.CEPRuleSpec) {
	compiled, err := plan.CompileCap("spec.cap", spec.Cap)
	if err != nil {
		c.errs = append(c.errs, err)
	}
	c.Cap = compiled
}

// compilePayload compiles spec.payload, whose expressions can read all steps and the person's profile.
func (c *compiler) compilePayload(spec v1alpha1.CEPRuleSpec) {
	scope := c.newScope(nil)
	scope.AllowProfile = true
	payload, err := plan.CompilePayload("spec.payload", spec.Payload, scope)
	if err != nil {
		c.errs = append(c.errs, err)
	}
	for _, key := range slices.Sorted(maps.Keys(payload)) {
		payload[key] = c.resolvePersonExpression("spec.payload."+key, payload[key])
	}
	c.Payload = payload
}

// checkOutputs validates outputs against RunOn, and records the destinations that they refer to.
func (c *compiler) checkOutputs(outputs []v1alpha1.Output) {
	onDevice := c.RunOn == v1alpha1.OnDevice
	for i, output := range outputs {
		field := fmt.Sprintf("spec.outputs[%d]", i)
		switch {
		case slices.Contains(outputs[:i], output):
			c.addError(field, "%q is listed more than once", cmp.Or(output.Destination, output.Event, output.Handler))
		case output.Handler != "" && !onDevice:
			c.addError(field+".handler", "only a page has handlers; remove it, or use runOn: Device")
		case output.Destination != "" && onDevice:
			c.addError(field+".destination",
				"a page cannot reach a destination; output an event, and let a rule on the server match that")
		case output.Destination != "":
			c.addReference(plan.KindDestination, output.Destination, field+".destination")
		}
	}
}

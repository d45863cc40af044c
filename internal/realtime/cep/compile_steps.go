package cep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

// maxSteps is the maximum number of steps in a pattern. It equals the number of bits in entry.stepMask.
const maxSteps = 16

// newScope returns an expression scope with extraVariables and with the non-negated steps compiled so far. A step's
// name is the list of its events, and step.field, as in cart.properties, is a field of its last event.
func (c *compiler) newScope(extraVariables map[string]expr.Type) expr.Scope {
	variables := map[string]expr.Type{}
	for _, step := range c.Steps {
		if step.IsNegated() {
			continue
		}
		variables[step.Name] = expr.TypeList
		for field, fieldType := range expr.EventScope.Variables {
			variables[step.Name+"."+field] = fieldType
		}
	}
	maps.Copy(variables, extraVariables)
	return expr.Scope{Variables: variables, AllowStepAggregates: true, Zone: c.zone}
}

// compileSteps compiles spec.steps into c.Steps.
func (c *compiler) compileSteps(specs []v1alpha1.Step) {
	if len(specs) == 0 || len(specs) > maxSteps {
		c.addError("spec", "needs exactly one of steps and dsl, with from 1 to %d steps", maxSteps)
		return
	}
	for i, spec := range specs {
		c.compileStep(fmt.Sprintf("spec.steps[%d]", i), spec)
	}
}

// compileStep validates spec, the step in field, and appends it to c.Steps.
func (c *compiler) compileStep(field string, spec v1alpha1.Step) {
	step := Step{Name: spec.Name, Follows: cmp.Or(spec.Follows, v1alpha1.FollowedBy), Min: 1, Max: 1}
	if spec.Repeat != nil {
		step.Min = int(ptr.Deref(spec.Repeat.Min, 1))
		step.Max = int(ptr.Deref(spec.Repeat.Max, 0))
		step.Consecutive = spec.Repeat.Consecutive
	}
	if err := c.checkStepName(step.Name); err != nil {
		c.addError(field+".name", "%v", err)
	}
	c.checkStepStructure(field, &step)

	var conditions []*expr.Node
	if spec.Event != "" {
		conditions = append(conditions, expr.EventNameIn(spec.Event))
	}
	if spec.Where != "" {
		where, err := expr.CompileCondition(string(spec.Where), c.newScope(expr.EventScope.Variables))
		if err != nil {
			c.addError(field+".where", "%v", err)
		} else {
			conditions = append(conditions, where)
		}
	}
	c.appendStep(step, conditions)
}

// checkStepName returns an error if name is not valid for the next step.
func (c *compiler) checkStepName(name string) error {
	switch {
	case slices.ContainsFunc(c.Steps, func(s Step) bool { return s.Name == name }):
		return fmt.Errorf("an earlier step is named %q too", name)
	case name == "properties", name == "context", name == "traits":
		return fmt.Errorf("%q is a reserved name in expressions; choose another name", name)
	case strings.Contains(name, "."):
		return fmt.Errorf(
			"%q has a dot, which in expressions separates a step from its fields; choose another name", name)
	}
	return nil
}

// checkStepStructure records an error if the repeat or the negation of step is invalid, either in itself or after the
// last step in c.Steps. field is the path of the step in the spec.
func (c *compiler) checkStepStructure(field string, step *Step) {
	previous := &Step{Min: 1}
	if len(c.Steps) > 0 {
		previous = &c.Steps[len(c.Steps)-1]
	}
	switch {
	case step.Max != 0 && step.Max < step.Min:
		c.addError(field+".repeat", "max is %d, which is less than min, %d", step.Max, step.Min)
	case step.IsNegated() && len(c.Steps) == 0:
		c.addError(field+".follows",
			"a pattern cannot start with %s; add a step before it for the event that opens the window", step.Follows)
	case step.IsNegated() && (step.Min != 1 || step.Max != 1):
		c.addError(field+".repeat", "a step that is %s cannot repeat", step.Follows)
	case step.IsNegated() && previous.IsNegated():
		c.addError(field+".follows",
			"one negation cannot follow another; forbid both events in one step, as in where: event in ['a', 'b']")
	case step.IsNegated() && previous.Min == 0:
		c.addError(field+".follows", "%s cannot follow an optional step", step.Follows)
	case previous.IsNegated() && step.Min == 0:
		c.addError(field+".repeat", "an optional step cannot follow %s", previous.Follows)
	}
}

// appendStep appends step, whose events must meet all conditions. It expands EventDefinitions, and distributes the
// conjuncts among EventNames, LocalCondition and CorrelatedCondition, which are increasingly expensive to test.
func (c *compiler) appendStep(step Step, conditions []*expr.Node) {
	c.addDataNames(newConjunction(conditions))
	expanded, versions := c.eventDefinitions.Rewrite(newConjunction(conditions))
	c.eventDefinitionVersions = append(c.eventDefinitionVersions, versions...)
	var local, correlated []*expr.Node
	for _, condition := range splitConjuncts(expanded) {
		if step.EventNames == nil {
			step.EventNames = findRequiredEventNames(condition)
			// A condition that only tests the name is fully represented by EventNames.
			if plan.ExtractEventNames(condition) != nil {
				continue
			}
		}
		if readsEarlierSteps(condition) {
			correlated = append(correlated, condition)
		} else {
			local = append(local, condition)
		}
	}
	step.LocalCondition = newConjunction(local)
	step.CorrelatedCondition = newConjunction(correlated)
	c.Steps = append(c.Steps, step)
}

// readsEarlierSteps reports whether node contains a variable that is not a field of the event under test.
func readsEarlierSteps(node *expr.Node) bool {
	_, isEventField := expr.EventScope.Variables[node.Value]
	return node.Op == expr.OpVariable && !isEventField || slices.ContainsFunc(node.Args, readsEarlierSteps)
}

// newConjunction returns the logical AND of conditions, or nil if there are none.
func newConjunction(conditions []*expr.Node) *expr.Node {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return &expr.Node{Op: expr.OpAnd, Type: expr.TypeBool, Args: conditions}
}

// splitConjuncts flattens nested ANDs into their operands. It is the inverse of newConjunction.
func splitConjuncts(node *expr.Node) []*expr.Node {
	if node == nil {
		return nil
	}
	if node.Op != expr.OpAnd {
		return []*expr.Node{node}
	}
	var conjuncts []*expr.Node
	for _, arg := range node.Args {
		conjuncts = append(conjuncts, splitConjuncts(arg)...)
	}
	return conjuncts
}

// findRequiredEventNames returns a list of names such that only an event with one of them can meet condition. It
// returns nil if an event of any name may meet condition.
func findRequiredEventNames(condition *expr.Node) []string {
	switch condition.Op {
	case expr.OpAnd:
		for _, arg := range condition.Args {
			if names := findRequiredEventNames(arg); names != nil {
				return names
			}
		}
		return nil
	case expr.OpOr:
		var union []string
		for _, arg := range condition.Args {
			names := findRequiredEventNames(arg)
			if names == nil {
				return nil
			}
			union = append(union, names...)
		}
		return union
	}
	return plan.ExtractEventNames(condition)
}

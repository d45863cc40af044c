package cep

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/expr/selector"
)

// actionTypes maps the built-in values of the DSL's actionType field to event names. The actionType of any other event
// is its name.
var actionTypes = []struct{ actionType, eventName string }{
	{actionType: "pv", eventName: "Page Viewed"},
	{actionType: "pv", eventName: "Screen Viewed"},
	{actionType: "leave", eventName: "Page Left"},
	{actionType: "click", eventName: selector.ClickEventName},
	{actionType: "request", eventName: "Request Made"},
	{actionType: "storage", eventName: "Storage Changed"},
}

// compileDSL compiles source, the value of spec.dsl, into c.Steps. Each step takes one event and is FollowedBy. Each
// top-level conjunct of the WHERE clause becomes a condition of the last step that it refers to.
func (c *compiler) compileDSL(source string) {
	p := newParser(source)
	stepNames, conjuncts := p.parseRule()
	for step, name := range stepNames {
		if err := c.checkStepName(name.value); err != nil {
			p.setError(name, "%v", err)
		}
		var conditions []*expr.Node
		for _, conjunct := range conjuncts {
			if p.err == nil && conjunct.maxStepIndex() == step {
				conditions = append(conditions, p.lowerCondition(conjunct, step, c.newScope(expr.EventScope.Variables)))
			}
		}
		// After an error the step is still appended, so that the payload's references to it do not fail too.
		if p.err != nil {
			conditions = nil
		}
		c.appendStep(Step{Name: name.value, Follows: v1alpha1.FollowedBy, Min: 1, Max: 1}, conditions)
	}
	if p.err != nil {
		c.addError("spec.dsl", "%v", p.err)
	}
	c.DataNames = slices.DeleteFunc(c.DataNames, isBuiltInActionType)
}

// isBuiltInActionType reports whether name is in actionTypes. The DSL generates tests of those names, several of which
// a Project need not have.
func isBuiltInActionType(name expr.DataName) bool {
	for _, mapping := range actionTypes {
		if name.Kind == expr.NameEvent && (name.Name == mapping.actionType || name.Name == mapping.eventName) {
			return true
		}
	}
	return false
}

// lowerCondition translates condition into an expression that tests an event for the step at index step. On failure it
// sets p.err.
func (p *parser) lowerCondition(condition *dslCondition, step int, scope expr.Scope) *expr.Node {
	if condition.op != "" {
		args := make([]*expr.Node, len(condition.children))
		for i, child := range condition.children {
			args[i] = p.lowerCondition(child, step, scope)
		}
		return &expr.Node{Op: condition.op, Type: expr.TypeBool, Args: args}
	}
	node, err := p.lowerComparison(condition.comparison, step, scope)
	if exprErr, ok := errors.AsType[*expr.Error](err); ok {
		// The position in exprErr refers to generated source, so the operator's position replaces it.
		p.setError(condition.operator, "%s", exprErr.Message)
	} else if err != nil {
		p.setError(condition.operator, "%v", err)
	}
	return node
}

// lowerComparison generates expression source for c and compiles it, so that a comparison has the same semantics in
// spec.dsl as in spec.steps.
func (p *parser) lowerComparison(c comparison, step int, scope expr.Scope) (*expr.Node, error) {
	left := c.operands[0]
	right := c.operands[1:]
	leftSource := p.formatOperand(left, step)
	switch c.operator.value {
	case "LIKE":
		if !right[0].isString {
			return nil, errors.New("LIKE needs a pattern in quotes, such as '/item/%'")
		}
		value, err := expr.CompileValue(leftSource, scope)
		asString := &expr.Node{Op: expr.OpConvert, Type: expr.TypeString, Args: []*expr.Node{value}}
		return expr.NewRegexpMatch(asString, compileLikePattern(right[0].value)), err
	case "=", "==", "IN":
		allStrings := !slices.ContainsFunc(right, func(o operand) bool { return !o.isString })
		if left.isField("actionType") && left.step == step && allStrings {
			// As a test of the event name, the condition lets the step skip all other events.
			return expr.EventNameIn(expandActionTypes(right)...), nil
		}
		equalities := make([]string, len(right))
		for i, o := range right {
			equalities[i] = leftSource + " == " + p.formatOperand(o, step)
		}
		return expr.CompileCondition(strings.Join(equalities, " || "), scope)
	default:
		operator := strings.Replace(c.operator.value, "<>", "!=", 1)
		return expr.CompileCondition(leftSource+" "+operator+" "+p.formatOperand(right[0], step), scope)
	}
}

// isField reports whether o refers to the top-level field key of some step.
func (o operand) isField(key string) bool { return slices.Equal(o.keys, []string{key}) }

// formatOperand returns o as source code of package expr, for use in a condition of the step at index step. The DSL's
// field scene becomes page, actionType is computed from the event name, and any other field is a property.
func (p *parser) formatOperand(o operand, step int) string {
	var qualifier string
	if o.step != step {
		qualifier = p.stepNames[o.step] + "."
	}
	switch {
	case o.isString:
		return strconv.Quote(o.value)
	case o.keys == nil:
		return o.value
	case o.isField("scene"):
		return qualifier + "page"
	case o.isField("actionType"):
		var branches string
		for _, mapping := range actionTypes {
			branches += fmt.Sprintf("%sevent == %q ? %q : ", qualifier, mapping.eventName, mapping.actionType)
		}
		return "(" + branches + qualifier + "event)"
	}
	return qualifier + "properties['" + strings.Join(o.keys, "']['") + "']"
}

// expandActionTypes returns the names of the events whose actionType is one of the string literals. The result includes
// each literal itself, since an event may have that name.
func expandActionTypes(literals []operand) []string {
	var eventNames []string
	for _, literal := range literals {
		eventNames = append(eventNames, literal.value)
		for _, mapping := range actionTypes {
			if mapping.actionType == literal.value {
				eventNames = append(eventNames, mapping.eventName)
			}
		}
	}
	return eventNames
}

// likeElementPattern matches one element of a LIKE pattern: an escape sequence, a run of %, or one character.
var likeElementPattern = regexp.MustCompile(`(?s)\\[%_\\]|%+|.`)

// compileLikePattern translates an SQL LIKE pattern into an anchored regular expression. % matches any string, _
// matches any character, and a backslash escapes either of them or itself.
func compileLikePattern(pattern string) *regexp.Regexp {
	translated := likeElementPattern.ReplaceAllStringFunc(pattern, func(element string) string {
		switch {
		case element[0] == '%':
			return ".*"
		case element == "_":
			return "."
		case len(element) == 2 && element[0] == '\\':
			return regexp.QuoteMeta(element[1:])
		}
		return regexp.QuoteMeta(element)
	})
	return regexp.MustCompile("(?s)^" + translated + "$")
}

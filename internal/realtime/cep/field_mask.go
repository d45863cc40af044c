package cep

import (
	"encoding/json"
	"maps"
	"strings"

	"footfall.dev/footfall/internal/expr"
)

// FieldMask lists the parts of an event that a rule can read. An Engine buffers only those parts of a large event. The
// SDK persists only those, because writing to storage is most of a device's work.
//
// It maps each event variable to its keys that are read, or to nil if all of it is. For example,
// {"page": null, "properties": {"sku": null}}.
type FieldMask map[string]FieldMask

// newFieldMask returns the mask of everything that the conditions and the payload of rule read.
func newFieldMask(rule *Rule) FieldMask {
	mask := FieldMask{}
	for _, step := range rule.Steps {
		mask.addExpression(step.LocalCondition, nil, nil)
		mask.addExpression(step.CorrelatedCondition, nil, nil)
	}
	for _, node := range rule.Payload {
		mask.addExpression(node, nil, nil)
	}
	return mask
}

// addExpression adds to m the event fields that the expression node reads. node may be nil. path holds the keys that
// the enclosing expression selects from node's value. eventItems is the set of loop variables in scope, of map and
// exists, that range over events.
func (m FieldMask) addExpression(node *expr.Node, path []string, eventItems map[string]bool) {
	switch {
	case node == nil:
		return
	case node.Op == expr.OpField:
		m.addExpression(node.Args[0], append([]string{node.Value}, path...), eventItems)
	case node.Op == expr.OpItem && eventItems[node.Value]:
		m.addPath(path)
	case isStepVariable(node):
		m.addPath(nil)
	case node.Op == expr.OpVariable:
		// The variable may be qualified by a step, as in view.properties.
		variable := node.Value[strings.LastIndex(node.Value, ".")+1:]
		m.addPath(append([]string{variable}, path...))
	case node.Op == expr.OpSize && isStepVariable(node.Args[0]):
		// Counting a step's events reads none of their fields.
		return
	case (node.Op == expr.OpMap || node.Op == expr.OpExists) && isStepVariable(node.Args[0]):
		innerItems := map[string]bool{node.Value: true}
		maps.Copy(innerItems, eventItems)
		m.addExpression(node.Args[1], nil, innerItems)
	default:
		for _, argument := range node.Args {
			m.addExpression(argument, nil, eventItems)
		}
	}
}

// isStepVariable reports whether node is a variable that names a step of the rule. Its value is the list of the events
// that the step matched.
func isStepVariable(node *expr.Node) bool {
	return node.Op == expr.OpVariable && node.Type == expr.TypeList
}

// addPath adds an event variable, path[0], and within it the key path[1] if there is one. An empty path adds the whole
// event. The whole variable is added if it is not a dynamic object, and one that is already listed whole stays so.
func (m FieldMask) addPath(path []string) {
	if len(path) == 0 {
		for variable := range expr.EventScope.Variables {
			m[variable] = nil
		}
		return
	}
	variable := path[0]
	if len(path) == 1 || expr.EventScope.Variables[variable] != expr.TypeDynamic {
		m[variable] = nil
		return
	}
	keys, isListed := m[variable]
	if !isListed {
		m[variable] = FieldMask{path[1]: nil}
	} else if keys != nil {
		keys[path[1]] = nil
	}
}

// Includes reports whether any part of the event variable with the given name, such as "context", is read.
func (m FieldMask) Includes(variable string) bool {
	_, isListed := m[variable]
	return isListed
}

// equal reports whether m and other list the same parts.
func (m FieldMask) equal(other FieldMask) bool { return maps.EqualFunc(m, other, FieldMask.equal) }

// projectJSON returns the JSON object document, the value of variable, with only the keys that m lists. No expression
// may have read from cache: fastjson does not encode a string that it has decoded as valid JSON.
func (m FieldMask) projectJSON(variable, document string, cache *jsonCache) string {
	keys, isListed := m[variable]
	if !isListed {
		return ""
	}
	if keys == nil {
		return document
	}
	object := cache.parse(document).GetObject()
	if object == nil {
		return ""
	}
	projected := []byte{'{'}
	for key := range keys {
		value := object.Get(key)
		if value == nil {
			continue
		}
		if len(projected) > 1 {
			projected = append(projected, ',')
		}
		// Marshal cannot fail for a string.
		quotedKey, _ := json.Marshal(key)
		projected = append(projected, quotedKey...)
		projected = append(projected, ':')
		projected = value.MarshalTo(projected)
	}
	return string(append(projected, '}'))
}

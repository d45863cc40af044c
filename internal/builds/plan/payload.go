package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr"
)

// Payload is the compiled payload of a rule or a trigger: one expression for each key of the JSON object to send.
type Payload map[string]*expr.Node

// CompilePayload compiles each expression of spec in scope. field is the path of spec. The returned error joins one
// error for each invalid key, and the returned Payload holds the valid keys.
func CompilePayload(field string, spec v1alpha1.Payload, scope expr.Scope) (Payload, error) {
	payload := Payload{}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(spec)) {
		node, err := expr.CompileValue(string(spec[key]), scope)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s.%s: %w", field, key, err))
			continue
		}
		payload[key] = node
	}
	return payload, errors.Join(errs...)
}

// Nodes returns the expressions, in no particular order.
func (p Payload) Nodes() []*expr.Node { return slices.Collect(maps.Values(p)) }

// EvaluateJSON evaluates each expression with evaluator, and returns the JSON object. A missing value is null.
func (p Payload) EvaluateJSON(evaluator *expr.Evaluator) string {
	values := make(map[string]json.RawMessage, len(p))
	for key, node := range p {
		values[key] = evaluator.EvalJSON(node)
	}
	// Marshal cannot fail, because the evaluator returns only valid JSON.
	encoded, _ := json.Marshal(values)
	return string(encoded)
}

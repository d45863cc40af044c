package expr_test

import (
	"testing"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// The Go evaluator returns the expected result for each case in testdata/vectors.json.
func TestEvaluator_Vectors(t *testing.T) {
	for _, group := range readVectorGroups(t) {
		t.Run(group.Name, func(t *testing.T) {
			evaluator := group.newEvaluator()
			var actual []string
			for _, node := range group.compileCases(t) {
				actual = append(actual, string(evaluator.EvalJSON(node)))
			}
			group.assertResults(t, actual)
		})
	}
}

func TestEvaluator_CommonConditionsDoNotAllocate(t *testing.T) {
	evaluator := subject{Variables: map[string]string{
		"event":      `"Order Completed"`,
		"timestamp":  "1745573400250",
		"properties": `{"total":19.99,"products":[{"sku":"a"},{"sku":7}]}`,
	}}.newEvaluator()
	node := mustCompile(t, `event.startsWith('Order') && properties.total > 10 && timestamp > '2025-01-01'
		&& properties.products.exists(p, p.sku in ['6', '7'])`, expr.EventScope)
	allocations := testing.AllocsPerRun(100, func() {
		if !evaluator.EvalCondition(node) {
			t.Error("expected the condition to be true")
		}
	})
	assert.Equal(t, "allocations", allocations, 0)
}

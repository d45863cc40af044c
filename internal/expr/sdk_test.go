//go:build slow

package expr_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/toolbox"
)

// sdkRequest asks testdata/evaluate.ts for the value of each tree on each subject.
type sdkRequest struct {
	Trees []expr.SDKTree `json:"trees"`
	// Subjects has the JSON of each variable by its name, and of each input by its key.
	Subjects []map[string]string `json:"subjects"`
}

// newSDKRequest returns a request for the value of each node on each subject (an event or a person).
func newSDKRequest(nodes []*expr.Node, subjects ...subject) sdkRequest {
	var request sdkRequest
	for _, node := range nodes {
		request.Trees = append(request.Trees, node.ToSDKTree())
	}
	for _, s := range subjects {
		values := map[string]string{}
		maps.Copy(values, s.Variables)
		for _, node := range nodes {
			for _, input := range node.Inputs() {
				values[input.Key()] = s.Inputs[formatInputName(input)]
			}
		}
		request.Subjects = append(request.Subjects, values)
	}
	return request
}

// evalInSDK runs the back end in sdk/src/expr under Node. It returns JSON, indexed by request, subject and tree.
func evalInSDK(t *testing.T, requests ...sdkRequest) [][][]string {
	t.Helper()
	var results [][][]string
	toolbox.BundleScript(t, "../../sdk", "testdata/evaluate.ts").Call(t, requests, &results)
	return results
}

// The SDK's evaluator returns the expected result for each case in testdata/vectors.json.
func TestSDK_Vectors(t *testing.T) {
	groups := readVectorGroups(t)
	var requests []sdkRequest
	for _, group := range groups {
		requests = append(requests, newSDKRequest(group.compileCases(t), group.subject))
	}
	results := evalInSDK(t, requests...)
	for i, group := range groups {
		group.assertResults(t, results[i][0])
	}
}

// The SDK's evaluator and the Go evaluator give the same results for random expressions and data.
func TestSDK_AgreesWithGo(t *testing.T) {
	const subjectCount = 100
	const expressionsPerRound = 12
	g := newGenerator(1)
	subjects := make([]subject, subjectCount)
	for i := range subjects {
		subjects[i] = g.generateSubject()
	}
	expressionCount := *roundCount * expressionsPerRound
	sources := make([]string, expressionCount)
	nodes := make([]*expr.Node, expressionCount)
	for i := range nodes {
		sources[i], nodes[i] = g.generateValidExpression()
	}

	results := evalInSDK(t, newSDKRequest(nodes, subjects...))[0]
	for subjectIndex, s := range subjects {
		evaluator := s.newEvaluator()
		for i, node := range nodes {
			actual := results[subjectIndex][i]
			expected := string(evaluator.EvalJSON(node))
			if !isEquivalentJSON(actual, expected) {
				t.Fatalf("%s is %q in the SDK and %q in Go, for %v", sources[i], actual, expected, s)
			}
		}
	}
}

// isEquivalentJSON reports whether a and b differ at most in their escapes and the order of their keys. Numbers must
// have the same digits.
func isEquivalentJSON(a, b string) bool {
	if a == b {
		return true
	}
	valueA, errA := decodeWithNumbers(a)
	valueB, errB := decodeWithNumbers(b)
	return errA == nil && errB == nil && reflect.DeepEqual(valueA, valueB)
}

// decodeWithNumbers decodes the JSON in source, with each number as a json.Number.
func decodeWithNumbers(source string) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return value, err
}

package stack

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"footfall.dev/footfall/test/assert"
)

// ObjectStatus is the result of kstatus, the library that Flux uses for health checks, for one version of an object.
type ObjectStatus struct {
	*status.Result
	Kind, Name string
}

// ObjectStatuses is the kstatus results of several objects.
type ObjectStatuses []ObjectStatus

// ComputeStatuses returns the status of each object in kubectlJSON, which is a sequence of JSON objects or lists. It
// stops the test if there is no object.
func ComputeStatuses(t testing.TB, kubectlJSON string) ObjectStatuses {
	t.Helper()
	var objects []unstructured.Unstructured
	decoder := json.NewDecoder(strings.NewReader(kubectlJSON))
	for decoder.More() {
		var object unstructured.Unstructured
		assert.NoError(t, decoder.Decode(&object))
		if !object.IsList() {
			objects = append(objects, object)
			continue
		}
		list, err := object.ToList()
		assert.NoError(t, err)
		objects = append(objects, list.Items...)
	}
	return computeObjectStatuses(t, objects...)
}

// computeObjectStatuses returns the kstatus result of each object. It stops the test if there is no object.
func computeObjectStatuses(t testing.TB, objects ...unstructured.Unstructured) ObjectStatuses {
	t.Helper()
	if len(objects) == 0 {
		t.Fatal("computing kstatus: expected at least one object, got none")
	}
	statuses := make(ObjectStatuses, len(objects))
	for i, object := range objects {
		result, err := status.Compute(&object)
		assert.NoError(t, err)
		statuses[i] = ObjectStatus{Result: result, Kind: object.GetKind(), Name: object.GetName()}
	}
	return statuses
}

// DescribeExcept returns one line for each object whose status is not in allowed, or "" if there is none.
func (s ObjectStatuses) DescribeExcept(allowed ...status.Status) string {
	var lines strings.Builder
	for _, object := range s {
		if !slices.Contains(allowed, object.Status) {
			fmt.Fprintf(&lines, "\n%s/%s is %s: %s", object.Kind, object.Name, object.Status, object.Message)
		}
	}
	return lines.String()
}

// GetStatuses returns the kstatus results of the objects that references select, as arguments of `kubectl get` do.
func (p *Project) GetStatuses(references ...string) ObjectStatuses {
	p.t.Helper()
	var objects []unstructured.Unstructured
	for _, reference := range references {
		objects = append(objects, p.getObjects(reference, "")...)
	}
	return computeObjectStatuses(p.t, objects...)
}

// WaitForStatus waits until all the objects that references select have the expected status at the same time.
func (p *Project) WaitForStatus(expected status.Status, references ...string) {
	p.t.Helper()
	assert.WaitUntilEqual(p.t, "", func() string { return p.GetStatuses(references...).DescribeExcept(expected) })
}

// WaitUntilReady waits for the Ready condition of each selected object in turn, as `kubectl wait` does, and checks that
// kstatus reports that version of the object as Current. A reference without a name selects every object of its
// resource or category; kubectl's --all may follow it.
func (p *Project) WaitUntilReady(references ...string) {
	p.t.Helper()
	for _, reference := range references {
		if reference == "--all" {
			continue
		}
		if strings.Contains(reference, "/") {
			p.waitUntilObjectReady(reference)
			continue
		}
		objects := p.getObjects(reference, "")
		assert.Greater(p.t, "number of objects in "+reference, len(objects), 0)
		for _, object := range objects {
			p.waitUntilObjectReady(strings.ToLower(object.GetKind()) + "/" + object.GetName())
		}
	}
}

// waitUntilObjectReady waits for the Ready condition of one object, and checks that kstatus reports it as Current.
func (p *Project) waitUntilObjectReady(reference string) {
	p.t.Helper()
	var object unstructured.Unstructured
	assert.WaitUntilEqual(p.t, reference+" is Ready", func() string {
		object = p.getObjects(reference, "")[0]
		return reference + " is " + describeReadiness(object)
	})
	notCurrent := computeObjectStatuses(p.t, object).DescribeExcept(status.CurrentStatus)
	assert.Equal(p.t, "Ready objects that kstatus does not report as Current", notCurrent, "")
}

// describeReadiness returns "Ready" if the Ready condition of object is true for its current generation, and otherwise
// the reason why it is not.
func describeReadiness(object unstructured.Unstructured) string {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		if condition["type"] != "Ready" {
			continue
		}
		observedGeneration, found := condition["observedGeneration"].(int64)
		if !found {
			observedGeneration, found, _ = unstructured.NestedInt64(object.Object, "status", "observedGeneration")
		}
		if found && observedGeneration < object.GetGeneration() {
			return fmt.Sprintf("at generation %d, with a status for %d", object.GetGeneration(), observedGeneration)
		}
		if condition["status"] != "True" {
			return fmt.Sprintf("not Ready: %v: %v", condition["reason"], condition["message"])
		}
		return "Ready"
	}
	return "without a Ready condition"
}

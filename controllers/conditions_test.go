package controllers

import (
	"fmt"
	"testing"

	"k8s.io/utils/clock"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// A message that differed for each connection would rewrite the status in every retry during an outage.
func TestSummarizeConditions_OmitsConnectionDetails(t *testing.T) {
	o := &operator{Options: Options{Clock: clock.RealClock{}}}
	object := &v1alpha1.Project{}
	for _, localAddress := range []string{"10.0.0.7:50578", "[fd00::7]:46590"} {
		o.summarizeConditions(object, "", fmt.Errorf(
			"failed to read packet from db:9000 (conn_id=513, auth_db=shop): read tcp %s->db:9000: reset", localAddress))
		assert.Equal(t, "message", getReadyCondition(object).Message,
			"failed to read packet from db:9000: read tcp db:9000: reset")
	}
}

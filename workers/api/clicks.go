package api

import (
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr/selector"
	"footfall.dev/footfall/internal/query/clickstats"
)

// maxElementsBodyBytes exceeds the largest element selector that an EventDefinition can have.
const maxElementsBodyBytes = 128 << 10

// countClicks returns the number of recent clicks that match the element selector in the request's body.
func (r *aggregateRequest) countClicks() (any, error) {
	var elements v1alpha1.Elements
	if err := decodeJSONBody(nil, r.Request, maxElementsBodyBytes, &elements); err != nil {
		return nil, newBadRequestError("%v", err)
	}
	condition, err := selector.Compile(elements)
	if err != nil {
		return nil, newBadRequestError("%v", err)
	}
	return clickstats.Summarize(r.Context(), r.db.WithMemoryLimit(), condition, time.Now())
}

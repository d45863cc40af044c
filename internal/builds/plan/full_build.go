package plan

import (
	"slices"
	"strings"

	"footfall.dev/footfall/internal/builds/buildstore"
)

// FullBuildPrefix starts the value of the annotation footfall.dev/build-request if the request is for a full build,
// which discards the stored partial aggregates (summaries of the events that earlier builds read) and reads every event
// again.
const FullBuildPrefix = "full:"

// IsFullBuildRequest reports whether request, a value of the build-request annotation, asks for a full build.
func IsFullBuildRequest(request string) bool { return strings.HasPrefix(request, FullBuildPrefix) }

// NeedsFullBuild reports whether any step in dueSteps has a request for a full build that its latest result in builds
// has not handled.
//
// The annotation stays on the Project after the build. So for an object that has never been built, the request counts
// as handled if the build of any other object has handled it.
func NeedsFullBuild(dueSteps []*Step, builds buildstore.Index) bool {
	handledByAny := map[string]bool{}
	for _, entry := range builds {
		for _, request := range entry.Latest.Requests {
			handledByAny[request] = true
		}
	}
	for _, step := range dueSteps {
		entry, wasBuilt := builds[step.Ref]
		for _, request := range step.Requests {
			isHandled := handledByAny[request]
			if wasBuilt {
				isHandled = slices.Contains(entry.Latest.Requests, request)
			}
			if IsFullBuildRequest(request) && !isHandled {
				return true
			}
		}
	}
	return false
}

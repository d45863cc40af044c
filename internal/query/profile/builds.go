package profile

import (
	"encoding/json"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
)

// BuildSet pins one build of each tag and segment, so that a response cannot mix an old build with a newer one.
type BuildSet struct {
	// Tags is keyed by tag name.
	Tags     map[string]TagBuild
	Segments []buildstore.Result
	// Live holds those of the tag and segment builds whose values the rules worker updates between builds.
	Live []buildstore.Result
	// OptOutTraits holds the keys of the Project's opt-out traits, which decide the values of those traits.
	OptOutTraits []string
	// DeletionVersion is the value of catalog.Catalog.DeletionVersion. A Replica reloads its data when it changes.
	DeletionVersion uint64
}

// TagBuild identifies one build of a tag by the id of its run (one execution of the build Job).
type TagBuild struct {
	RunID uint64
	// spec supplies the tag's path. It can be nil.
	spec *v1alpha1.TagDefinitionSpec
}

// NewBuildSet returns the last successful build in index of each tag and segment in config. It needs config because
// index still lists a deleted object until the next build.
func NewBuildSet(config *configstore.Config, index buildstore.Index) BuildSet {
	builds := BuildSet{Tags: make(map[string]TagBuild, len(config.Tags)), OptOutTraits: config.GetOptOutTraits()}
	for i := range config.Tags {
		tag := &config.Tags[i]
		build := index[buildstore.Ref{Kind: expr.InputTag, Name: tag.Name}].LastSuccess
		if build.RunID != 0 {
			builds.Tags[tag.Name] = TagBuild{RunID: build.RunID, spec: &tag.Spec}
		}
		if build.LiveState.Live {
			builds.Live = append(builds.Live, build)
		}
	}
	for _, segment := range config.Segments {
		build := index[buildstore.Ref{Kind: expr.InputSegment, Name: segment.Name}].LastSuccess
		if build.RunID == 0 {
			continue
		}
		builds.Segments = append(builds.Segments, build)
		if build.LiveState.Live {
			builds.Live = append(builds.Live, build)
		}
	}
	return builds
}

// listRunIDs returns the distinct run ids of all the builds, in ascending order.
func (b BuildSet) listRunIDs() []uint64 {
	var runIDs []uint64
	for _, tag := range b.Tags {
		runIDs = append(runIDs, tag.RunID)
	}
	for _, segment := range b.Segments {
		runIDs = append(runIDs, segment.RunID)
	}
	slices.Sort(runIDs)
	return slices.Compact(runIDs)
}

// filterSegmentsByRun returns those of b.Segments that the run runID built.
func (b BuildSet) filterSegmentsByRun(runID uint64) []buildstore.Result {
	return slices.DeleteFunc(slices.Clone(b.Segments), func(segment buildstore.Result) bool {
		return segment.RunID != runID
	})
}

// formatFullNames returns the full names (path and value) of the values in tags, by tag name. A list has one full name
// per item. It omits a tag that has no path.
func (b BuildSet) formatFullNames(tags wire.Values) map[string][]string {
	fullNames := map[string][]string{}
	for name, value := range tags {
		spec := b.Tags[name].spec
		if spec == nil || len(spec.Path) == 0 {
			continue
		}
		var items []json.RawMessage
		if err := json.Unmarshal(value, &items); err != nil {
			// The value is not a list.
			items = []json.RawMessage{value}
		}
		for _, item := range items {
			fullNames[name] = append(fullNames[name], spec.FullName(wire.FormatValue(item)))
		}
	}
	return fullNames
}

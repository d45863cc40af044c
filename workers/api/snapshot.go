package api

import (
	"context"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
)

// requestSnapshot is the Project's configuration and build results, fixed for one request so that its response is
// consistent.
type requestSnapshot struct {
	config     *configstore.Config
	buildIndex buildstore.Index
}

// loadSnapshot returns the current configuration with the builds from readIndex. readIndex is s.catalog.CurrentIndex,
// or s.catalog.RecentIndex if the builds may be catalog.MaxStaleness old.
func (s *server) loadSnapshot(
	ctx context.Context, readIndex func(context.Context) (buildstore.Index, error),
) (requestSnapshot, error) {
	buildIndex, err := readIndex(ctx)
	if err != nil {
		return requestSnapshot{}, err
	}
	return requestSnapshot{config: s.currentConfig.Load(), buildIndex: buildIndex}, nil
}

// newBuildSet returns the builds of all tags and segments, for reading profiles.
func (s requestSnapshot) newBuildSet() profile.BuildSet {
	return profile.NewBuildSet(s.config, s.buildIndex)
}

// resolveNames modifies definition so that its event names also match the clicks that EventDefinitions name, and its
// opt-out traits count from any source.
func (s requestSnapshot) resolveNames(definition *plan.Definition) {
	definition.ResolveEvents(plan.CompileEventDefinitions(s.config))
	definition.ResolveOptOuts(s.config.GetOptOutTraits())
}

// checkExists returns a not-found error unless the configuration has the tag, segment or dataset ref.
func (s requestSnapshot) checkExists(ref buildstore.Ref) error {
	var names []string
	switch ref.Kind {
	case expr.InputTag:
		names = configstore.ListEntryNames(s.config.Tags)
	case plan.KindDataset:
		names = configstore.ListEntryNames(s.config.Datasets)
	default:
		names = configstore.ListEntryNames(s.config.Segments)
	}
	if !slices.Contains(names, ref.Name) {
		return newUnknownNameError(string(ref.Kind), ref.Name, names)
	}
	return nil
}

// getBuild returns the last successful build of the tag, segment or dataset ref. It returns a not-found error if the
// object does not exist or has not been built.
func (s requestSnapshot) getBuild(ref buildstore.Ref) (buildstore.Result, error) {
	if err := s.checkExists(ref); err != nil {
		return buildstore.Result{}, err
	}
	build := s.buildIndex[ref].LastSuccess
	if build.RunID == 0 {
		return build, newNotFoundError("%s %s has not been built; `kubectl get %s` says why", ref.Kind, ref.Name, ref)
	}
	return build, nil
}

// getTagBuild returns the last successful build of the named tag, or the zero value if there is none.
func (s requestSnapshot) getTagBuild(name string) buildstore.Result {
	return s.buildIndex[buildstore.Ref{Kind: expr.InputTag, Name: name}].LastSuccess
}

// objectSummarizer produces the fields that the listings of tags, segments, insights and datasets have in common.
type objectSummarizer struct {
	buildIndex   buildstore.Index
	dependencies map[buildstore.Ref][]string
}

// newSummarizer compiles all definitions in the snapshot to find their dependencies. zone is the Project's time zone.
func (s requestSnapshot) newSummarizer(zone *time.Location) objectSummarizer {
	dependencies := map[buildstore.Ref][]string{}
	for _, definition := range plan.CompileAll(s.config, zone) {
		dependencies[definition.Ref] = definition.DependencyNames()
	}
	return objectSummarizer{buildIndex: s.buildIndex, dependencies: dependencies}
}

// summarizeObject returns the summary of an object, and its last successful build, which is zero if there is none.
func (s objectSummarizer) summarizeObject(kind expr.InputKind, name string) (wire.ObjectSummary, buildstore.Result) {
	ref := buildstore.Ref{Kind: kind, Name: name}
	build := s.buildIndex[ref].LastSuccess
	summary := wire.ObjectSummary{
		Name:      name,
		DependsOn: s.dependencies[ref],
		BuiltFor:  build.BuiltFor,
		BuiltAt:   build.BuiltAt,
	}
	return summary, build
}

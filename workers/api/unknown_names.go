package api

import (
	"context"
	"log/slog"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/namecheck"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

// findUnknownNames returns those of names that have never been seen. A suggestion is a name that config defines, or
// that at least minPeople people have. It only logs an error, because a response is useful without its warnings.
func (s *server) findUnknownNames(
	ctx context.Context, config *configstore.Config, names []expr.DataName, minPeople int,
) namecheck.UnknownNames {
	if len(names) == 0 {
		return nil
	}
	unknownNames, err := s.nameChecker.FindUnknown(ctx, s.db.WithMemoryLimit(), namecheck.Request{
		Names:         names,
		DefinedEvents: plan.CompileEventDefinitions(config).ListNames(),
		MinPeople:     minPeople,
		Timeout:       namecheck.InteractiveTimeout,
	})
	if err != nil && ctx.Err() == nil {
		slog.Warn("cannot check for unknown names", "error", err)
	}
	return unknownNames
}

// listQueryWarnings returns a message for each unknown name that the result of definition depends on.
func (r *aggregateRequest) listQueryWarnings(definition *plan.Definition) []string {
	names := definition.ListNamesToCheck(r.buildIndex)
	return r.findUnknownNames(r.Context(), r.config, names, int(r.minVisibleCount())).Messages()
}

// listBuildWarnings returns the warnings of build, as status shows them. A live tag or segment changes between builds,
// so its unknown names are checked again, which queries ClickHouse.
func (r *aggregateRequest) listBuildWarnings(build buildstore.Result) []v1alpha1.Warning {
	if build.LiveState.Live {
		names := build.UnknownNames.DataNames()
		build.UnknownNames = r.findUnknownNames(r.Context(), r.config, names, catalog.MinGroupSize)
	}
	return build.ListWarnings()
}

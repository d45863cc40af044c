package controllers

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/namecheck"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

// nameCheckPolicy limits the search for unknown names to a small fraction of ClickHouse's time. Names that have been
// seen cost no statement.
var nameCheckPolicy = refreshPolicy{durationFactor: 50, minInterval: pollInterval, maxInterval: 10 * time.Minute}

// findUnknownNames returns the event, property and trait names, among names, that no stored event has. They are for the
// status of object, which is a rule, a Destination, or a tag or segment that is updated between builds. The results are
// cached, so the caller must requeue object. It returns false if ClickHouse is not ready or the check fails, which is
// only logged.
func (o *operator) findUnknownNames(
	ctx context.Context, object v1alpha1.Object, parent *v1alpha1.Project, names []expr.DataName,
) (namecheck.UnknownNames, bool) {
	if len(names) == 0 {
		return nil, true
	}
	stores := o.storePool.getPrepared(parent)
	if stores == nil {
		return nil, false
	}
	checkAll := func(nameLists [][]expr.DataName) ([]namecheck.UnknownNames, error) {
		published, err := o.readPublishedKind(ctx, object.GetNamespace(), v1alpha1.KindEventDefinition)
		if err != nil {
			return nil, err
		}
		request := namecheck.Request{
			DefinedEvents: plan.CompileEventDefinitions(published).ListNames(),
			MinPeople:     catalog.MinGroupSize,
			Timeout:       namecheck.InteractiveTimeout,
		}
		results := make([]namecheck.UnknownNames, len(nameLists))
		for i, nameList := range nameLists {
			request.Names = nameList
			results[i], err = stores.nameChecker.FindUnknown(ctx, stores.db.WithMemoryLimit(), request)
			if err != nil {
				return nil, err
			}
		}
		return results, nil
	}
	key := getKind(object) + "/" + object.GetName()
	unknownNames, _, err := stores.unknownNames.load(key, fmt.Sprintf("%q", names), names, nameCheckPolicy, checkAll)
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot check for unknown names", "error", err)
	}
	return unknownNames, err == nil
}

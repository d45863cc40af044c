package api

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/insight"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/validation"
)

// listInsights returns each applied Insight with the statistics of its last successful build.
func (r *aggregateRequest) listInsights() (any, error) {
	summarizer := r.newSummarizer(r.project.Zone)
	insights := []wire.Insight{}
	for _, entry := range r.config.Insights {
		summary, build := summarizer.summarizeObject(plan.KindInsight, entry.Name)
		insights = append(insights, wire.Insight{
			ObjectSummary: summary,
			Spec:          entry.Spec,
			InsightStats:  build.Insight,
			Warnings:      build.ListWarnings(),
		})
	}
	return wire.InsightList{Insights: insights}, nil
}

// executeInsight returns the result of the Insight spec in the request's body, which need not have been applied. If
// r.Rounded is true, counts are rounded and small groups are hidden.
func (r *aggregateRequest) executeInsight() (any, error) {
	var spec v1alpha1.InsightSpec
	if err := r.decodeBody(&spec); err != nil {
		return nil, err
	}
	definition, view, err := r.prepareInsightQuery(spec)
	if err != nil {
		return nil, err
	}
	var policy insight.PrivacyPolicy
	if r.Rounded {
		policy = insight.PrivacyPolicy{
			MinGroupSize: catalog.MinGroupSize,
			RoundCounts:  true,
			// The status of an applied Insight has the exact counts, so its rates reveal nothing more.
			HideRevealingRates: !r.isInsightApplied(spec),
		}
	}
	result, err := insight.Execute(r.Context(), view, definition.InsightQuery, policy)
	if err != nil {
		return nil, convertInsightError(err)
	}
	result.Warnings = r.listQueryWarnings(definition)
	return result, nil
}

// handleInsightPeople streams the people who are counted in one cell of an Insight's result. Finding them is subject to
// the limits of an aggregate request, and streaming them to the limits of an export.
func (s *server) handleInsightPeople(w http.ResponseWriter, r *http.Request) error {
	return s.streamMembers(w, r, func(context.Context, requestSnapshot) (profile.MemberSet, error) {
		var people bitmap.Set
		_, err := s.runAggregate(r, func(request *aggregateRequest) (any, error) {
			var err error
			people, err = request.findInsightPeople()
			return nil, err
		})
		return profile.NewMemberSet(people), err
	})
}

// findInsightPeople returns the people that the wire.InsightPeopleRequest in the request's body selects.
func (r *aggregateRequest) findInsightPeople() (bitmap.Set, error) {
	var body wire.InsightPeopleRequest
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	definition, view, err := r.prepareInsightQuery(body.Spec)
	if err != nil {
		return nil, err
	}
	people, err := insight.FindPeople(r.Context(), view, definition.InsightQuery, body.Cell)
	return people, convertInsightError(err)
}

// prepareInsightQuery validates and compiles spec in the same way as an applied Insight. It returns the result, and the
// view of events and builds to run it on. If r.Rounded is true and no applied Insight has the same spec, it returns a
// forbidden error for a spec that could identify one person.
func (r *aggregateRequest) prepareInsightQuery(spec v1alpha1.InsightSpec) (*plan.Definition, *predicate.View, error) {
	if err := validation.ValidateSpec(r.Context(), v1alpha1.KindInsight, spec); err != nil {
		return nil, nil, newBadRequestError("%v", err)
	}
	definition, err := plan.CompileInsight(configstore.Entry[v1alpha1.InsightSpec]{Spec: spec}, r.project.Zone)
	if err != nil {
		return nil, nil, newBadRequestError("%v", err)
	}
	if err := r.checkReferencesBuilt(definition); err != nil {
		return nil, nil, err
	}
	// The result of an applied spec is in its status, which the caller can read anyway.
	if r.Rounded && !r.isInsightApplied(spec) {
		if definition.ReadsEventFields() {
			return nil, nil, newForbiddenError("an expression about an event can single out a person, so it needs "+
				"the right to %s; without that, use events' names alone", rbac.ReadPeople)
		}
		if err := r.checkCannotIdentifyPerson(definition); err != nil {
			return nil, nil, err
		}
	}
	r.resolveNames(definition)

	newView := r.snapshotCache.NewEventsView
	if definition.InsightQuery.Audience != nil {
		newView = r.snapshotCache.NewView
	}
	view, err := newView(r.Context(), r.buildIndex)
	return definition, view, err
}

// isInsightApplied reports whether an applied Insight has exactly spec.
func (r *aggregateRequest) isInsightApplied(spec v1alpha1.InsightSpec) bool {
	return slices.ContainsFunc(r.config.Insights, func(entry configstore.Entry[v1alpha1.InsightSpec]) bool {
		return reflect.DeepEqual(entry.Spec, spec)
	})
}

// convertInsightError gives an HTTP status to the errors of package insight that the request caused. It returns any
// other err, including nil, unchanged.
func convertInsightError(err error) error {
	switch {
	case errors.Is(err, insight.ErrNoSuchCell):
		return newBadRequestError("%v", err)
	case errors.Is(err, insight.ErrTooLarge):
		return newOverLimitError("%v", err)
	}
	return err
}

package api

import (
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// previewSegment returns the number of members that the segment in the request's body would have. If r.Rounded is true,
// it rounds the counts down, and rejects a condition that could identify one person.
func (r *aggregateRequest) previewSegment() (any, error) {
	segment, err := r.compilePreview()
	if err != nil {
		return nil, err
	}
	if r.Rounded {
		if err := r.checkCannotIdentifyPerson(segment); err != nil {
			return nil, err
		}
	}
	r.resolveNames(segment)
	view, err := r.snapshotCache.NewView(r.Context(), r.buildIndex)
	if err != nil {
		return nil, err
	}
	everyone, err := view.LoadEveryone(r.Context(), segment.AsOf)
	if err != nil {
		return nil, err
	}
	memberCount, err := r.countPreviewMembers(view, everyone, segment)
	if err != nil {
		return nil, err
	}
	response := wire.PreviewResponse{
		Members:     r.RoundCount(memberCount),
		Everyone:    r.RoundCount(everyone.Count()),
		StoredUntil: view.Aggregates.Snapshot.StoredWatermark.UTC(),
		Warnings:    r.listQueryWarnings(segment),
		Precision:   r.Precision,
	}
	return response, nil
}

// countPreviewMembers returns how many people in everyone the compiled segment selects. If a live segment has the same
// match, it returns that segment's size, because a live segment re-evaluates the daily tags and segments that view
// would read from their last builds.
func (r *aggregateRequest) countPreviewMembers(
	view *predicate.View, everyone bitmap.Set, segment *plan.Definition,
) (int64, error) {
	liveBuild, err := r.findLiveSegmentBuild(segment)
	if err != nil {
		return 0, err
	}
	if liveBuild.RunID == 0 {
		return view.CountPeople(r.Context(), everyone, segment.Match, segment.AsOf)
	}
	members, err := view.LoadMembers(r.Context(), liveBuild)
	return members.Count(), err
}

// findLiveSegmentBuild returns the build of a live segment (one that is updated between builds) that has the match of
// preview, is not suspended, and has been built since its last edit, or else the zero value. It searches only if
// preview reads a tag or a segment, and has no asOf.
func (r *aggregateRequest) findLiveSegmentBuild(preview *plan.Definition) (buildstore.Result, error) {
	if len(preview.References) == 0 || !preview.AsOf.IsZero() {
		return buildstore.Result{}, nil
	}
	for _, entry := range r.config.Segments {
		if entry.Spec.Refresh != v1alpha1.Live || entry.Spec.Suspend {
			continue
		}
		segment, err := plan.CompileSegment(entry, r.project.Zone)
		if err != nil || !slices.Equal(segment.Dependencies(), preview.Dependencies()) {
			continue
		}
		r.resolveNames(segment)
		if segment.Match.String() != preview.Match.String() {
			continue
		}
		loader := profile.EvalContextLoader{Reader: r.profileReader(), Zone: r.project.Zone}
		snapshot, err := loader.LoadSnapshot(r.Context(), r.config, r.buildIndex, time.Now())
		if err != nil {
			return buildstore.Result{}, err
		}
		if snapshot.IsUpToDate(segment.Ref) {
			return r.buildIndex[segment.Ref].LastSuccess, nil
		}
	}
	return buildstore.Result{}, nil
}

// compilePreview compiles the wire.PreviewRequest in the request's body as a Segment, and checks its references.
func (r *aggregateRequest) compilePreview() (*plan.Definition, error) {
	var body wire.PreviewRequest
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	spec := v1alpha1.SegmentSpec{Match: body.Match, AsOf: body.AsOf}
	segment, err := plan.CompileSegment(configstore.Entry[v1alpha1.SegmentSpec]{Spec: spec}, r.project.Zone)
	if err != nil {
		return nil, newBadRequestError("%v", err)
	}
	return segment, r.checkReferencesBuilt(segment)
}

// checkReferencesBuilt returns a bad-request error unless every tag and segment that definition reads has been built.
func (r *aggregateRequest) checkReferencesBuilt(definition *plan.Definition) error {
	for _, reference := range definition.References {
		if _, err := r.getBuild(reference.Ref); err != nil {
			return newBadRequestError("%s: %v", reference.Location, err)
		}
	}
	return nil
}

// checkCannotIdentifyPerson returns a forbidden error if definition reads something that can identify one person: a
// trait, a condition on events, or a tag with rare values.
//
// Rounding alone would not hide that person: added to a group whose size ends in 9, they change the rounded count. The
// check depends on no literal in the expression, so its outcome reveals nothing about any value.
func (r *aggregateRequest) checkCannotIdentifyPerson(definition *plan.Definition) error {
	newIdentifyingInputError := func(description string) error {
		return newForbiddenError("%s can single out a person, so it needs the right to %s; "+
			"without that, use a segment, or a tag that sorts people into groups", description, rbac.ReadPeople)
	}
	for _, input := range definition.Inputs() {
		switch {
		case input.Kind == expr.InputTrait:
			return newIdentifyingInputError("a trait")
		case input.Where != nil:
			return newIdentifyingInputError("a condition on events")
		case input.Kind == expr.InputTag:
			isLowCardinality, err := r.catalog.IsLowCardinality(r.Context(), r.getTagBuild(input.Name))
			if err != nil {
				return err
			}
			if !isLowCardinality {
				return newIdentifyingInputError(fmt.Sprintf("tag %s, whose values few people share,", input.Name))
			}
		}
	}
	return nil
}

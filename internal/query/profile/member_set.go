package profile

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// MemberSet is a fixed set of people, usually the members of a segment at one time. Each person is in exactly one of
// its two fields. A dense id is the integer that stands for a person in bitmaps (see package dictionary).
type MemberSet struct {
	// denseIDs holds the members from the build whom the rules worker has not evaluated since.
	denseIDs bitmap.Set
	// liveIDs holds the canonical ids of the members whom the rules worker has evaluated since the build. They may have
	// no dense id yet.
	liveIDs []string
}

// NewMemberSet returns the set of the people with denseIDs.
func NewMemberSet(denseIDs bitmap.Set) MemberSet { return MemberSet{denseIDs: denseIDs} }

// Count returns the number of people in the set.
func (s MemberSet) Count() int64 { return s.denseIDs.Count() + int64(len(s.liveIDs)) }

// GetMemberSet returns the members of a segment's build. For a live segment, it applies the changes that the rules
// worker has computed since the build. It fails if the stored bitmaps are incomplete.
func (r Reader) GetMemberSet(ctx context.Context, segment buildstore.Result) (MemberSet, error) {
	builtMembers, err := r.Catalog.LoadMembers(ctx, segment)
	if err != nil {
		return MemberSet{}, err
	}
	if !r.Catalog.IsComplete(segment, builtMembers) {
		return MemberSet{}, fmt.Errorf("the build of %s has %d members, and its bitmaps hold %d",
			segment.Ref, *segment.Members, builtMembers.Count())
	}
	if !segment.LiveState.Live {
		return NewMemberSet(builtMembers), nil
	}
	evaluatedIDs, liveMemberIDs, err := r.readLiveMembership(ctx, segment)
	if err != nil {
		return MemberSet{}, fmt.Errorf("reading the live values of %s: %w", segment.Ref, err)
	}
	if len(evaluatedIDs) == 0 {
		return NewMemberSet(builtMembers), nil
	}
	superseded, err := r.readDenseIDs(ctx, evaluatedIDs)
	if err != nil {
		return MemberSet{}, fmt.Errorf("reading the dense ids of %d people: %w", len(evaluatedIDs), err)
	}
	return MemberSet{denseIDs: builtMembers.AndNot(superseded), liveIDs: liveMemberIDs}, nil
}

// readLiveMembership returns the sorted ids that the rules worker has evaluated since the given build of a segment, and
// the subset that are currently members. It reads only the build's epoch, the series of builds with no edit between
// them.
func (r Reader) readLiveMembership(
	ctx context.Context, segment buildstore.Result,
) (evaluatedIDs, memberIDs []string, err error) {
	q := newScanQuery(r.DB)
	sql := fmt.Sprintf(`
		SELECT id, argMax(value, at) FROM live_values
		WHERE kind = 'segment' AND name = %s AND epoch = %s AND at >= %s GROUP BY id ORDER BY id`,
		q.Bind(segment.Name), q.Bind(segment.LiveState.Epoch), q.Bind(segment.BuiltAt.UnixMicro()))
	var id, value string
	appendID := func() error {
		evaluatedIDs = append(evaluatedIDs, id)
		if value != "" {
			memberIDs = append(memberIDs, id)
		}
		return nil
	}
	err = q.scanRows(ctx, sql, appendID, &id, &value)
	return evaluatedIDs, memberIDs, err
}

// readDenseIDs returns the dense ids of the given typed ids, such as "user:42". It skips an id that has none.
func (r Reader) readDenseIDs(ctx context.Context, ids []string) (bitmap.Set, error) {
	q := newScanQuery(r.DB)
	sql := fmt.Sprintf("SELECT toUInt64(values[1]) AS number FROM profile_index WHERE fact = '%s' AND %s",
		attributeDenseID, buildInListSQL(q, "id", ids))
	if q.bindErr != nil {
		return nil, q.bindErr
	}
	return bitmap.CollectIDs(ctx, q.Query, sql)
}

package profile

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// In the SQL of this file, number is a person's dense id (see package dictionary), and attempt is the id of the build
// run that wrote a row.

const (
	// valuesPerPage is the approximate number of values in one page of members, and so bounds an export's memory.
	valuesPerPage = 200_000
	// memberOverheadValues is the memory that a member takes without tags or traits, measured in values.
	memberOverheadValues = 8
)

// MemberColumns selects the tags and traits to read for each member.
type MemberColumns struct {
	// Tags holds the build to read of each tag.
	Tags []buildstore.Result
	// Traits holds trait keys.
	Traits []string
	// OptOutTraits holds the keys of the Project's opt-out traits, for which true counts from any source.
	OptOutTraits []string
}

// ForEachMemberPage reads the people in members with the given columns, and calls visit for each page of them. No
// ClickHouse query is open during a call of visit, so a slow consumer holds no resources on the server.
func (r Reader) ForEachMemberPage(
	ctx context.Context, members MemberSet, columns MemberColumns, visit func([]wire.Member) error,
) error {
	pageSize := valuesPerPage / (memberOverheadValues + len(columns.Tags) + len(columns.Traits))
	for denseIDs := range chunkDenseIDs(members.denseIDs, pageSize) {
		page, err := r.readMembersByDenseID(ctx, columns, denseIDs)
		if err != nil {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	for canonicalIDs := range slices.Chunk(members.liveIDs, pageSize) {
		page, err := r.readMembersByCanonicalID(ctx, columns, canonicalIDs)
		if err != nil {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	return nil
}

// chunkDenseIDs yields the dense ids of set in ascending order, in nonempty slices of at most maxSize.
func chunkDenseIDs(set bitmap.Set, maxSize int) iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		offsets := make([]uint32, maxSize)
		for _, bucket := range slices.Sorted(maps.Keys(set)) {
			iterator := set[bucket].ManyIterator()
			for {
				count := iterator.NextMany(offsets)
				if count == 0 {
					break
				}
				denseIDs := make([]uint64, count)
				for i := range denseIDs {
					denseIDs[i] = uint64(bucket)<<bitmap.BucketBits | uint64(offsets[i])
				}
				if !yield(denseIDs) {
					return
				}
			}
		}
	}
}

// readMembersByDenseID returns the people with the sorted denseIDs, and their columns. It omits erased people.
func (r Reader) readMembersByDenseID(
	ctx context.Context, columns MemberColumns, denseIDs []uint64,
) ([]wire.Member, error) {
	q := newKeyLookupQuery(r.DB, len(denseIDs))
	sql := "SELECT person FROM people WHERE " + buildInListSQL(q, "number", denseIDs) + " ORDER BY number"
	members := make([]wire.Member, 0, len(denseIDs))
	var canonicalID string
	appendMember := func() error {
		members = append(members, newMember(canonicalID))
		return nil
	}
	if err := q.scanRows(ctx, sql, appendMember, &canonicalID); err != nil {
		return nil, fmt.Errorf("reading the ids of %d members: %w", len(denseIDs), err)
	}
	if len(members) != len(denseIDs) {
		return nil, fmt.Errorf("table people has rows for %d of %d dense ids", len(members), len(denseIDs))
	}
	if err := r.addBuiltTags(ctx, columns.Tags, denseIDs, members); err != nil {
		return nil, err
	}
	if err := r.applyLiveTags(ctx, columns.Tags, members); err != nil {
		return nil, err
	}
	// An erasure keeps a person's row in the table people, with an empty id.
	members = slices.DeleteFunc(members, func(member wire.Member) bool { return member.Person == "" })
	return members, r.addTraits(ctx, columns, members)
}

// readMembersByCanonicalID returns the people with canonicalIDs and their columns. It reads tags as a profile lookup
// does, because these people may have no dense id.
func (r Reader) readMembersByCanonicalID(
	ctx context.Context, columns MemberColumns, canonicalIDs []string,
) ([]wire.Member, error) {
	members := make([]wire.Member, len(canonicalIDs))
	for i, canonicalID := range canonicalIDs {
		members[i] = newMember(canonicalID)
	}
	if len(columns.Tags) > 0 {
		builds := BuildSet{Tags: map[string]TagBuild{}, Live: filterLiveBuilds(columns.Tags)}
		for _, tag := range columns.Tags {
			builds.Tags[tag.Name] = TagBuild{RunID: tag.RunID}
		}
		profiles, err := r.GetProfiles(ctx, builds, canonicalIDs)
		if err != nil {
			return nil, err
		}
		for i, profile := range profiles {
			if profile != nil {
				members[i].Tags = profile.Tags
			}
		}
	}
	return members, r.addTraits(ctx, columns, members)
}

// addBuiltTags sets members[i].Tags to the values that the builds in tags have for denseIDs[i]. denseIDs is sorted.
func (r Reader) addBuiltTags(
	ctx context.Context, tags []buildstore.Result, denseIDs []uint64, members []wire.Member,
) error {
	if len(tags) == 0 {
		return nil
	}
	for i := range members {
		members[i].Tags = wire.Values{}
	}
	q := newKeyLookupQuery(r.DB, len(denseIDs))
	var buildKeys []string
	for _, tag := range tags {
		buildKeys = append(buildKeys, fmt.Sprintf("(%s, %s)", q.Bind(tag.RunID), q.Bind(tag.Name)))
	}
	sql := fmt.Sprintf("SELECT number, tag, value FROM tag_values WHERE (attempt, tag) IN (%s) AND %s",
		strings.Join(buildKeys, ", "), buildInListSQL(q, "number", denseIDs))
	var denseID uint64
	var tagName, value string
	setTag := func() error {
		index, _ := slices.BinarySearch(denseIDs, denseID)
		members[index].Tags[tagName] = json.RawMessage(value)
		return nil
	}
	if err := q.scanRows(ctx, sql, setTag, &denseID, &tagName, &value); err != nil {
		return fmt.Errorf("reading the tags of %d members: %w", len(denseIDs), err)
	}
	return nil
}

// addTraits sets each member's Traits to the current values of columns.Traits.
func (r Reader) addTraits(ctx context.Context, columns MemberColumns, members []wire.Member) error {
	if len(columns.Traits) == 0 {
		return nil
	}
	index := newProfileIndex(r.DB, append(listTraitAttributes(columns.Traits), attributePerson)...)
	index.optOutTraits = columns.OptOutTraits
	if err := index.loadPeople(ctx, listCanonicalIDs(members)); err != nil {
		return err
	}
	for i := range members {
		members[i].Traits = index.resolvePerson(members[i].Person).traits
	}
	return nil
}

// newMember returns a Member with only its id fields set.
func newMember(canonicalID string) wire.Member {
	userID, anonymousID := identity.ToUserOrAnonymousID(canonicalID)
	return wire.Member{Person: canonicalID, UserID: userID, AnonymousID: anonymousID}
}

// listCanonicalIDs returns each member's canonical id, which is its field Person.
func listCanonicalIDs(members []wire.Member) []string {
	canonicalIDs := make([]string, len(members))
	for i, member := range members {
		canonicalIDs[i] = member.Person
	}
	return canonicalIDs
}

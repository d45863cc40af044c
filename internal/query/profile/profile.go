// Package profile reads individual people: a profile by any of the person's ids, a timeline of their events, and the
// members of a segment. The api, rules and dispatch workers use it, and the build Job updates its tables.
//
// Ids and traits are current. Tags and segments come from the builds that the caller names in a BuildSet; for a live
// tag or segment, the changes that the rules worker has computed since the build are applied on top.
//
// A lookup reads two tables. profile_index holds attributes by typed id (an id with its type, such as "user:42"), and
// profile_tags holds tag values by dense id (the integer that package dictionary assigns to a typed id). A person is
// identified by one of their typed ids, the canonical id. In SQL, number is a dense id and attempt is a build's run id.
package profile

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Reader reads profiles, timelines and members. It is safe for concurrent use.
type Reader struct {
	DB      *clickhouse.DB
	Catalog *catalog.Catalog
	// Replica, if not nil, lets GetProfiles read from memory. The data can be catalog.MaxStaleness old.
	Replica *Replica
}

// GetProfiles returns the profile of each typed id's person, in the same order, or nil for an unknown id.
//
// It usually takes two round trips: one for the attributes of ids, and one that reads the people's other ids and their
// tags concurrently.
func (r Reader) GetProfiles(ctx context.Context, builds BuildSet, ids []string) ([]*wire.Profile, error) {
	return r.getProjectedProfiles(ctx, builds, ids, nil)
}

// getProjectedProfiles is GetProfiles for the fields that projection selects, or for all fields if it is nil. With a
// projection, an unknown id gets a profile that has only that id.
func (r Reader) getProjectedProfiles(
	ctx context.Context, builds BuildSet, ids []string, projection *projectedRead,
) ([]*wire.Profile, error) {
	index := newProfileIndex(r.DB)
	index.projection = projection
	index.optOutTraits = builds.OptOutTraits
	index.replica = r.Replica.getState(builds)
	if err := index.loadIDs(ctx, ids); err != nil {
		return nil, err
	}
	tags := newTagLoader(r.DB, index.replica, builds)
	tags.projection = projection
	likelyDenseIDs := index.guessDenseIDs(ids)
	var people []*resolvedPerson
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return tags.loadValues(groupCtx, likelyDenseIDs) })
	group.Go(func() error {
		var err error
		people, err = r.findPeople(groupCtx, index, builds, ids)
		if err != nil {
			return err
		}
		return r.removeSyntheticIDs(groupCtx, people)
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	// This reads ClickHouse only if a guess was wrong.
	runIDs := builds.listRunIDs()
	var denseIDs []uint64
	for _, person := range people {
		for _, runID := range runIDs {
			denseIDs = append(denseIDs, person.listDenseIDs(runID)...)
		}
	}
	if err := tags.loadValues(ctx, denseIDs); err != nil {
		return nil, err
	}

	profiles := make([]*wire.Profile, len(ids))
	for i, person := range people {
		if person == nil {
			continue
		}
		profile := &wire.Profile{
			Person:   person.canonicalID,
			IDs:      person.ids,
			Traits:   person.traits,
			Tags:     wire.Values{},
			Segments: []string{},
		}
		for _, runID := range runIDs {
			if err := r.addRunValues(ctx, profile, builds, tags, runID, person.listDenseIDs(runID)); err != nil {
				return nil, err
			}
		}
		maps.DeleteFunc(profile.Tags, func(_ string, value json.RawMessage) bool { return len(value) == 0 })
		index.applyLiveValues(profile, person, builds.Live)
		slices.Sort(profile.Segments)
		profile.TagNames = builds.formatFullNames(profile.Tags)
		profiles[i] = profile
	}
	return profiles, nil
}

// addRunValues adds to profile the tags and segments that the run runID built for one dense id: the first in denseIDs
// that has any.
//
// The values of several dense ids are never combined. They were separate people in that run, so combining them could
// put one person in both a segment and its complement.
func (r Reader) addRunValues(
	ctx context.Context, profile *wire.Profile, builds BuildSet, tags *tagLoader, runID uint64, denseIDs []uint64,
) error {
	segments := builds.filterSegmentsByRun(runID)
	for _, denseID := range denseIDs {
		isMember, err := r.Catalog.CheckMembership(ctx, denseID, segments...)
		if err != nil {
			return err
		}
		for i, segment := range segments {
			if isMember[i] {
				profile.Segments = append(profile.Segments, segment.Name)
			}
		}
		values := tags.values[denseID][runID]
		maps.Copy(profile.Tags, values)
		if len(values) > 0 || slices.Contains(isMember, true) {
			break
		}
	}
	return nil
}

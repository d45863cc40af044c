// Package predicate evaluates an expression about a person, such as a segment's match, for all people at once. The
// result is a bitmap of dense ids (the integers that stand for people), or SQL for the caller to embed. Builds use it,
// and so do the api worker's ad-hoc queries.
//
// It evaluates the operators &&, || and ! on bitmaps, in this process. An operand that reads only one segment, or only
// one tag that has bitmaps, selects some of the stored bitmaps. Any other operand runs in ClickHouse, and reads only
// the people who have a value for one of its inputs.
package predicate

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// View is a consistent view of a Project's events, people and builds, on which one build run or one request evaluates
// expressions. It is not safe for concurrent use.
//
// Many of its methods take asOf, the plan.Definition.AsOf of the object that is evaluated. It is zero to evaluate as of
// Now.
type View struct {
	DB   *clickhouse.DB
	Zone *time.Location
	Now  time.Time
	// Builds gives the build to read for each tag and segment.
	Builds buildstore.Index
	// ReadsLiveValues is true if the values that the rules worker has computed since a build replace the build's.
	ReadsLiveValues bool
	// Suspended is true for each object that is not rebuilt. Its build may predate a merge, and so refer to a person by
	// a dense id that is no longer canonical.
	Suspended map[buildstore.Ref]bool
	// Aggregates gives event counts and traits, and the identity snapshot.
	Aggregates *aggregate.Store
	// Catalog caches the bitmaps of builds. If it is nil, they are read each time.
	Catalog *catalog.Catalog

	// everyoneByAsOf caches the results of LoadEveryone, by asOf in Unix seconds.
	everyoneByAsOf map[int64]bitmap.Set
}

// WithDB returns a copy of v that reads through db, and has nothing cached.
func (v *View) WithDB(db *clickhouse.DB) *View {
	return &View{DB: db, Zone: v.Zone, Now: v.Now, Builds: v.Builds, Suspended: v.Suspended, Aggregates: v.Aggregates}
}

// Clock returns the clock for an object with the given asOf.
func (v *View) Clock(asOf time.Time) aggregate.Clock {
	return aggregate.Clock{Zone: v.Zone, Now: v.Now, AsOf: asOf}
}

// LoadEveryone returns the people who have an event, which must be dated before asOf unless that is zero. It caches the
// result in v.
func (v *View) LoadEveryone(ctx context.Context, asOf time.Time) (bitmap.Set, error) {
	if everyone, isCached := v.everyoneByAsOf[asOf.Unix()]; isCached {
		return everyone, nil
	}
	q := v.DB.NewQuery()
	everyone, err := bitmap.CollectIDs(ctx, q, v.Aggregates.BuildPeopleSQL(q, v.Clock(asOf).NewEveryoneQuery()))
	if err != nil {
		return nil, fmt.Errorf("reading the set of all people: %w", err)
	}
	v.cacheEveryone(asOf, everyone)
	return everyone, nil
}

// cacheEveryone makes everyone the result of LoadEveryone for asOf.
func (v *View) cacheEveryone(asOf time.Time, everyone bitmap.Set) {
	if v.everyoneByAsOf == nil {
		v.everyoneByAsOf = map[int64]bitmap.Set{}
	}
	v.everyoneByAsOf[asOf.Unix()] = everyone
}

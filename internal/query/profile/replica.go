package profile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// activationLookupCount is the number of lookups within idleTimeout at which the replica starts to load.
	activationLookupCount = 100
	// activationCheckInterval is the interval between checks of that number.
	activationCheckInterval = time.Second
	// syncInterval is the interval between syncs while the replica is in use. It keeps the data well within
	// catalog.MaxStaleness.
	syncInterval = catalog.MaxStaleness / 4
	// idleTimeout is the time without lookups after which the replica syncs only once per idleTimeout.
	idleTimeout = time.Minute
	// evictionTimeout is the time without lookups after which the data is dropped. It must be well below the one-hour
	// TTL of profile_index_changelog.
	evictionTimeout = 30 * time.Minute
	// defaultOverflowPollInterval is the interval between checks for a new build while the data does not fit.
	defaultOverflowPollInterval = 10 * time.Second
)

// errCapacityExceeded means that the data is larger than the capacity of the Replica.
var errCapacityExceeded = errors.New("the profiles do not fit in memory")

// Replica keeps a compressed in-memory copy of profile_index and profile_tags while lookups are frequent, because even
// the smallest ClickHouse query takes a millisecond. Whenever the copy is missing or stale, lookups read ClickHouse.
type Replica struct {
	db            *clickhouse.DB
	capacityBytes int64
	getBuilds     func(context.Context) (BuildSet, error)
	// overflowPollInterval is defaultOverflowPollInterval, except in tests.
	overflowPollInterval time.Duration

	// overflowed is true from the time that the data exceeds capacityBytes until a sync succeeds.
	overflowed atomic.Bool
	// lastRunIDs holds the run ids of the latest sync, successful or not. Only the goroutine of Run uses it.
	lastRunIDs []uint64
	// lookupCount is the number of lookups since Run last reset it.
	lookupCount atomic.Int64
	// state is nil while there is no usable copy.
	state atomic.Pointer[replicaState]
}

// replicaState is the content of a Replica after one sync.
type replicaState struct {
	// syncedAt is the start of the sync: attributes has every row that was in profile_index at that time.
	syncedAt time.Time
	// attributes maps a typed id to its attributes, in the format of encodeAttributes.
	attributes *PackedMap
	// tagsByRun holds the tags of each replicated build run. A key is a person's dense id (see package dictionary) as 8
	// big-endian bytes, and its value is alternating tag names and JSON values, each followed by a NUL byte.
	tagsByRun map[uint64]*PackedMap
}

// NewReplica returns a Replica that uses at most capacityBytes of memory. It calls getBuilds at each sync for the
// builds to replicate. It does nothing until Run is called.
func NewReplica(db *clickhouse.DB, capacityBytes int64, getBuilds func(context.Context) (BuildSet, error)) *Replica {
	return &Replica{
		db:                   db,
		capacityBytes:        capacityBytes,
		getBuilds:            getBuilds,
		overflowPollInterval: defaultOverflowPollInterval,
	}
}

// HasOverflowed reports whether the data exceeded the capacity, and no later load has succeeded.
func (r *Replica) HasOverflowed() bool { return r.overflowed.Load() }

// Bytes returns the memory use of the copy, or 0 while there is none.
func (r *Replica) Bytes() int64 { return r.state.Load().sizeBytes() }

// sizeBytes returns the memory use of s, which can be nil.
func (s *replicaState) sizeBytes() int64 {
	if s == nil {
		return 0
	}
	total := s.attributes.Bytes()
	for _, tags := range s.tagsByRun {
		total += tags.Bytes()
	}
	return total
}

// getState counts one lookup, and returns the state if it is at most catalog.MaxStaleness old and has every run of
// builds. Otherwise, or if r is nil, it returns nil.
func (r *Replica) getState(builds BuildSet) *replicaState {
	if r == nil {
		return nil
	}
	r.lookupCount.Add(1)
	state := r.state.Load()
	if state == nil || time.Since(state.syncedAt) > catalog.MaxStaleness {
		return nil
	}
	for _, runID := range builds.listRunIDs() {
		if state.tagsByRun[runID] == nil {
			return nil
		}
	}
	return state
}

// Run loads the copy whenever lookups become frequent, and keeps it in sync while they continue, until ctx is done. If
// the data does not fit, it tries again only after the builds have changed. It logs errors, and lookups read ClickHouse
// until a later load succeeds.
func (r *Replica) Run(ctx context.Context) {
	countingSince := time.Now()
	checkActivation := func(ctx context.Context) {
		if r.lookupCount.Load() < activationLookupCount {
			if time.Since(countingSince) > idleTimeout {
				r.lookupCount.Store(0)
				countingSince = time.Now()
			}
			return
		}
		err := r.runSyncLoop(ctx)
		r.state.Store(nil)
		if err == nil || ctx.Err() != nil {
			return
		}
		slog.Warn("the profile replica is unavailable, so lookups read ClickHouse", "error", err)
		if errors.Is(err, errCapacityExceeded) {
			r.overflowed.Store(true)
			r.waitForNewBuilds(ctx)
		}
	}
	wait.UntilWithContext(ctx, checkActivation, activationCheckInterval)
}

// waitForNewBuilds waits until the run ids of the builds differ from r.lastRunIDs, or ctx is done.
func (r *Replica) waitForNewBuilds(ctx context.Context) {
	haveBuildsChanged := func(ctx context.Context) (bool, error) {
		// A failed read counts as no change, and is repeated at the next poll.
		builds, err := r.getBuilds(ctx)
		return err == nil && !slices.Equal(builds.listRunIDs(), r.lastRunIDs), nil
	}
	// The only possible error is that of ctx, which also ends Run.
	_ = wait.PollUntilContextCancel(ctx, r.overflowPollInterval, false, haveBuildsChanged)
}

// runSyncLoop loads the copy and syncs it until there has been no lookup for evictionTimeout, or ctx is done. After
// each sync, it publishes the copy to lookups in r.state and clears r.overflowed.
func (r *Replica) runSyncLoop(ctx context.Context) error {
	var follower *changelogFollower
	var state replicaState
	var removalCount uint64
	lastUsedAt := time.Now()
	for time.Since(lastUsedAt) < evictionTimeout && ctx.Err() == nil {
		// The builds are read first, so that the attributes include every dense id that they assigned.
		builds, err := r.getBuilds(ctx)
		if err != nil {
			return err
		}
		// The changelog does not record deletions, so a removal (an erasure, the undo of an import or an expiry)
		// requires a full reload.
		if follower == nil || builds.DeletionVersion != removalCount {
			r.state.Store(nil)
			follower = &changelogFollower{db: r.db, capacityBytes: r.capacityBytes}
			state = replicaState{tagsByRun: map[uint64]*PackedMap{}}
			removalCount = builds.DeletionVersion
		}
		r.lastRunIDs = builds.listRunIDs()
		if err := r.syncState(ctx, follower, builds, &state); err != nil {
			return err
		}
		r.overflowed.Store(false)
		// Lookups get a copy of state, because the next sync modifies it.
		previous := r.state.Swap(new(state))
		if previous == nil {
			slog.Info("copied the profiles", "MiB", state.sizeBytes()>>20)
		}
		lastUsedAt = r.waitForNextSync(ctx, lastUsedAt)
	}
	return nil
}

// syncState brings state up to date with profile_index and with the tags of builds. It returns errCapacityExceeded if
// the result is too large.
func (r *Replica) syncState(
	ctx context.Context, follower *changelogFollower, builds BuildSet, state *replicaState,
) error {
	state.syncedAt = time.Now()
	if err := follower.catchUp(ctx); err != nil {
		return err
	}
	state.attributes = follower.attributes
	if err := r.syncTags(ctx, builds.listRunIDs(), state); err != nil {
		return err
	}
	if state.sizeBytes() > r.capacityBytes {
		return errCapacityExceeded
	}
	return nil
}

// waitForNextSync waits for syncInterval if there has been a lookup within idleTimeout. Otherwise it waits for the next
// lookup, but at most for idleTimeout. It resets r.lookupCount, and returns the updated time of the last lookup.
func (r *Replica) waitForNextSync(ctx context.Context, lastUsedAt time.Time) time.Time {
	start := time.Now()
	isSyncDue := func(context.Context) (bool, error) {
		if r.lookupCount.Swap(0) > 0 {
			lastUsedAt = time.Now()
		}
		return time.Since(lastUsedAt) < idleTimeout || time.Since(start) > idleTimeout, nil
	}
	// The only possible error is that of ctx, which the caller checks.
	_ = wait.PollUntilContextCancel(ctx, syncInterval, false, isSyncDue)
	return lastUsedAt
}

// syncTags replaces state.tagsByRun with a map that has exactly runIDs, and loads the runs that are new. Before it
// loads a run, it sets r.state to nil, so lookups read ClickHouse in the meantime.
func (r *Replica) syncTags(ctx context.Context, runIDs []uint64, state *replicaState) error {
	// Lookups may still be reading the old map.
	state.tagsByRun = maps.Clone(state.tagsByRun)
	maps.DeleteFunc(state.tagsByRun, func(runID uint64, _ *PackedMap) bool { return !slices.Contains(runIDs, runID) })
	for _, runID := range runIDs {
		if state.tagsByRun[runID] != nil {
			continue
		}
		// The published state lacks this run, so lookups cannot use it. Dropping it frees the memory of old runs.
		r.state.Store(nil)
		q := r.db.NewQuery()
		q.Settings = clickhouse.Settings{"optimize_aggregation_in_order": 1}
		// The column attempt is the run id. The first expression encodes number, the dense id, as 8 big-endian bytes.
		sql := fmt.Sprintf(`
			SELECT CAST(unhex(leftPad(hex(number), 16, '0')) AS String),
				arrayStringConcat(groupArray(concat(tag, '\0', value, '\0')))
			FROM profile_tags WHERE attempt = %s GROUP BY number ORDER BY number`, q.Bind(runID))
		tags, err := readPackedMap(ctx, q, r.capacityBytes-state.sizeBytes(), sql)
		if err != nil {
			return fmt.Errorf("loading the tags of run %d: %w", runID, err)
		}
		state.tagsByRun[runID] = tags
	}
	return nil
}

// readPackedMap builds a map from the rows of sql, each of which is a key and a fragment of its value. The rows must be
// sorted by key. It returns errCapacityExceeded as soon as the map is larger than maxBytes.
func readPackedMap(ctx context.Context, q *clickhouse.Query, maxBytes int64, sql string) (*PackedMap, error) {
	var builder PackedMapBuilder
	var key, fragment string
	addRow := func() error {
		builder.Add(key, fragment)
		if builder.Bytes() > maxBytes {
			return errCapacityExceeded
		}
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addRow, &key, &fragment); err != nil {
		return nil, err
	}
	return builder.Build(), nil
}

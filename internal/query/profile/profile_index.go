package profile

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// The table profile_index holds attributes by typed id, such as "user:42". A person is identified by one of their typed
// ids, the canonical id. A dense id is the integer that stands for a typed id in bitmaps.

// These are the names of the attributes in the table profile_index, as stored in its column fact. Each comment
// describes the attribute's values.
const (
	// attributePerson: the canonical id of the id's person, followed by all the person's ids. If the person has many
	// ids, they are listed only under the canonical id.
	attributePerson = "person"
	// attributeTraitPrefix, followed by a trait's key: the trait's value as JSON.
	attributeTraitPrefix = "trait:"
	// attributePublicTruePrefix, followed by a trait's key: the latest true that a public write key set for the trait.
	// Its version ranks it as a trusted value. It counts only for one of the Project's optOutTraits.
	attributePublicTruePrefix = "true:"
	// attributeDenseID: the id's dense id, and the id of the build run that assigned it.
	attributeDenseID = "number"
	// attributePersonDenseID: the dense id of the id's person at some build. It is a hint that saves a round trip if it
	// is still correct.
	attributePersonDenseID = "joined"
	// attributeIndexedCount: none. It is stored under the empty id, and its version is the number of indexed dense ids.
	attributeIndexedCount = "copied"
	// attributeLivePrefix, followed by a tag or segment as in "live:tag/spend": the epoch (a series of builds with no
	// edit between them) and the value that the rules worker computed. The version is the time of that computation in
	// Unix microseconds. A live tag or segment is one that is updated between builds.
	attributeLivePrefix = "live:"
)

// attribute is the content of one row of profile_index.
type attribute struct {
	values []string
	// version orders the rows with the same id and name. The greatest is current.
	version *big.Int
}

// parseUint returns a.values[index], which must be a UInt64 that ClickHouse formatted.
func (a attribute) parseUint(index int) uint64 {
	value, _ := strconv.ParseUint(a.values[index], 10, 64)
	return value
}

// attributeMap holds the attributes of one id by name.
type attributeMap map[string]attribute

// setIfNewer stores candidate under name, unless the stored attribute has the same or a greater version.
func (m attributeMap) setIfNewer(name string, candidate attribute) {
	current, exists := m[name]
	if !exists || candidate.version.Cmp(current.version) > 0 {
		m[name] = candidate
	}
}

// profileIndex loads rows of the table profile_index for one request, and reads each id at most once. It is not safe
// for concurrent use.
type profileIndex struct {
	db *clickhouse.DB
	// replica, if not nil, is read instead of db.
	replica *replicaState
	// attributeFilter, if not nil, names the only attributes to read from db.
	attributeFilter []string
	// optOutTraits holds the keys of the Project's opt-out traits.
	optOutTraits []string
	// projection, if not nil, restricts the traits to read from db.
	projection *projectedRead
	// attributesByID has an entry for each loaded id. The entry is empty if the table has no rows for the id.
	attributesByID map[string]attributeMap
}

// newProfileIndex returns an index with nothing loaded. It reads only the named attributes, or all if none are named.
func newProfileIndex(db *clickhouse.DB, attributeNames ...string) *profileIndex {
	return &profileIndex{db: db, attributeFilter: attributeNames, attributesByID: map[string]attributeMap{}}
}

// loadIDs reads the attributes of each id that is not loaded yet into x.attributesByID.
func (x *profileIndex) loadIDs(ctx context.Context, ids []string) error {
	var missingIDs []string
	for _, id := range ids {
		if x.attributesByID[id] == nil {
			x.attributesByID[id] = attributeMap{}
			missingIDs = append(missingIDs, id)
		}
	}
	if len(missingIDs) == 0 {
		return nil
	}
	if x.replica != nil {
		for _, id := range missingIDs {
			x.attributesByID[id] = decodeAttributes(x.replica.attributes.Get(id))
		}
		return nil
	}

	q := newKeyLookupQuery(x.db, len(missingIDs))
	sql := "SELECT id, fact, values, version FROM profile_index PREWHERE " + buildInListSQL(q, "id", missingIDs)
	if x.attributeFilter != nil {
		sql += " AND " + buildInListSQL(q, "fact", x.attributeFilter)
	}
	if x.projection != nil {
		sql += " AND " + x.projection.buildAttributeFilterSQL(q, x.optOutTraits)
	}
	var id, name string
	var values []string
	var version big.Int
	addAttribute := func() error {
		row := attribute{values: slices.Clone(values), version: new(big.Int).Set(&version)}
		x.attributesByID[id].setIfNewer(name, row)
		if strings.HasPrefix(name, attributeTraitPrefix) {
			return x.projection.countTrait(name, values[0])
		}
		return nil
	}
	if err := q.scanRows(ctx, sql, addAttribute, &id, &name, &values, &version); err != nil {
		return fmt.Errorf("reading %d ids from profile_index: %w", len(missingIDs), err)
	}
	return nil
}

// loadPeople reads the attributes of the given ids, and of all other ids of the same people.
func (x *profileIndex) loadPeople(ctx context.Context, ids []string) error {
	// The first round loads the given ids, the second at least their canonical ids, and the third the other ids that
	// the canonical ids list.
	const roundCount = 3
	for range roundCount {
		var relatedIDs []string
		// The ids of a large person share one list, which is added once.
		isListAdded := map[*string]bool{}
		for _, id := range ids {
			_, personIDs := x.getPersonIDs(id)
			if !isListAdded[&personIDs[0]] {
				isListAdded[&personIDs[0]] = true
				relatedIDs = append(relatedIDs, personIDs...)
			}
		}
		if err := x.loadIDs(ctx, relatedIDs); err != nil {
			return err
		}
	}
	return nil
}

// hasAttributes reports whether id is loaded and has at least one attribute.
func (x *profileIndex) hasAttributes(id string) bool { return len(x.attributesByID[id]) > 0 }

// getPersonIDs returns the canonical id and all the ids of the person who has id, as far as the loaded attributes
// show them.
func (x *profileIndex) getPersonIDs(id string) (canonicalID string, ids []string) {
	ownValues := x.attributesByID[id][attributePerson].values
	if ownValues == nil {
		return id, []string{id}
	}
	canonicalID = ownValues[0]
	canonicalValues := x.attributesByID[canonicalID][attributePerson].values
	for _, values := range [][]string{ownValues, canonicalValues} {
		if len(values) > 1 && slices.Contains(values[1:], id) {
			return values[0], values[1:]
		}
	}
	return canonicalID, []string{canonicalID, id}
}

// guessDenseIDs returns the dense ids under which the tags of the people with ids are probably stored. It needs only
// the attributes of ids themselves.
func (x *profileIndex) guessDenseIDs(ids []string) []uint64 {
	var denseIDs []uint64
	for _, id := range ids {
		canonicalID, _ := x.getPersonIDs(id)
		attributes := x.attributesByID[id]
		if hint, ok := attributes[attributePersonDenseID]; ok && canonicalID != id {
			denseIDs = append(denseIDs, hint.parseUint(0))
		} else if own, ok := attributes[attributeDenseID]; ok {
			denseIDs = append(denseIDs, own.parseUint(0))
		}
	}
	return denseIDs
}

// resolvePerson assembles the person who has id from the loaded attributes. Each trait has its newest value among all
// the person's ids, and is omitted if that value is null.
func (x *profileIndex) resolvePerson(id string) *resolvedPerson {
	canonicalID, ids := x.getPersonIDs(id)
	person := &resolvedPerson{
		canonicalID: canonicalID,
		ids:         slices.SortedFunc(slices.Values(ids), compareIDsByRank),
		traits:      wire.Values{},
	}
	traits := attributeMap{}
	for _, id := range person.ids {
		for name, attr := range x.attributesByID[id] {
			if key, ok := strings.CutPrefix(name, attributeTraitPrefix); ok {
				traits.setIfNewer(key, attr)
			} else if key, ok := strings.CutPrefix(name, attributePublicTruePrefix); ok {
				if slices.Contains(x.optOutTraits, key) {
					traits.setIfNewer(key, attr)
				}
			} else if name == attributeDenseID {
				assignment := denseIDAssignment{typedID: id, denseID: attr.parseUint(0), runID: attr.parseUint(1)}
				person.assignments = append(person.assignments, assignment)
			}
		}
	}
	for key, trait := range traits {
		if trait.values[0] != "null" {
			person.traits[key] = json.RawMessage(trait.values[0])
		}
	}
	return person
}

// compareIDsByRank orders typed ids by descending identity.RankID, and then alphabetically.
func compareIDsByRank(a, b string) int {
	return cmp.Or(cmp.Compare(identity.RankID(b), identity.RankID(a)), cmp.Compare(a, b))
}

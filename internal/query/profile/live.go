package profile

import (
	"context"
	"encoding/json"
	"slices"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// A live tag or segment is one that the rules worker updates between builds. It stores each new value as an attribute
// in profile_index, and readers apply those values on top of the last build.

// getLiveValue returns the value that the rules worker computed for person after build, and whether there is one. The
// empty string means that the person has no tag value, or is not a member of the segment.
//
// If the person's canonical id is newer than build, as after a visitor's first login, the values of their other ids
// apply until the person is evaluated again. resolvedPerson.listDenseIDs follows the same rule.
func (x *profileIndex) getLiveValue(person *resolvedPerson, build *buildstore.Result) (string, bool) {
	ids := []string{person.canonicalID}
	if _, ok := person.findCanonicalDenseID(build.RunID); !ok {
		ids = append(ids, person.ids...)
	}
	name := attributeLivePrefix + build.String()
	for _, id := range ids {
		attr, ok := x.attributesByID[id][name]
		// The attribute's values are the epoch, which identifies a series of builds with no edit between them, and the
		// live value. Its version is the time of the computation.
		if ok && build.IsSupersededBy(attr.parseUint(0), attr.version.Int64()) {
			return attr.values[1], true
		}
	}
	return "", false
}

// applyLiveValues updates profile.Tags and profile.Segments with the values that the rules worker computed for person
// after each of liveBuilds.
func (x *profileIndex) applyLiveValues(profile *wire.Profile, person *resolvedPerson, liveBuilds []buildstore.Result) {
	for i := range liveBuilds {
		build := &liveBuilds[i]
		value, ok := x.getLiveValue(person, build)
		if !ok {
			continue
		}
		switch {
		case build.Kind == expr.InputSegment:
			profile.Segments = slices.DeleteFunc(profile.Segments, func(name string) bool { return name == build.Name })
			if value != "" {
				profile.Segments = append(profile.Segments, build.Name)
			}
		case value == "":
			delete(profile.Tags, build.Name)
		default:
			profile.Tags[build.Name] = json.RawMessage(value)
		}
	}
}

// applyLiveTags updates each member's Tags with the current values of the live tags among the builds in tags.
func (r Reader) applyLiveTags(ctx context.Context, tags []buildstore.Result, members []wire.Member) error {
	liveTags := filterLiveBuilds(tags)
	if len(liveTags) == 0 {
		return nil
	}
	attributeNames := []string{attributePerson, attributeDenseID}
	for _, tag := range liveTags {
		attributeNames = append(attributeNames, attributeLivePrefix+tag.String())
	}
	index := newProfileIndex(r.DB, attributeNames...)
	if err := index.loadPeople(ctx, listCanonicalIDs(members)); err != nil {
		return err
	}
	for _, member := range members {
		// The profile shares the member's map, so the member is updated.
		index.applyLiveValues(&wire.Profile{Tags: member.Tags}, index.resolvePerson(member.Person), liveTags)
	}
	return nil
}

// filterLiveBuilds returns the builds whose values the rules worker updates between builds.
func filterLiveBuilds(builds []buildstore.Result) []buildstore.Result {
	return slices.DeleteFunc(slices.Clone(builds), func(build buildstore.Result) bool { return !build.LiveState.Live })
}

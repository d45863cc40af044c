package api

import (
	"math"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// portraitBatchValues is the number of tag values (tags times people) that getPortrait loads at a time. It bounds the
// memory of the ClickHouse queries.
const portraitBatchValues = 10_000_000

// getPortrait returns a segment's portrait: the distribution of each tag's values among the segment's members and among
// all people. If r.Rounded is true, the number of all people and the member counts within each distribution are rounded
// down. The segment's size, and the number of people with each value, stay exact.
func (r *aggregateRequest) getPortrait() (any, error) {
	segmentName := r.PathValue("name")
	members, err := r.loadSegmentMembers(segmentName)
	if err != nil {
		return nil, err
	}
	tags, err := r.selectPortraitTags()
	if err != nil {
		return nil, err
	}
	view, err := r.snapshotCache.NewView(r.Context(), r.buildIndex)
	if err != nil {
		return nil, err
	}
	everyone, err := view.LoadEveryone(r.Context(), time.Time{})
	if err != nil {
		return nil, err
	}
	portrait := wire.Portrait{
		Segment:   segmentName,
		Members:   members.Count(),
		Everyone:  r.RoundCount(everyone.Count()),
		Tags:      []wire.Distribution{},
		Precision: r.Precision,
	}
	everyoneCount := everyone.Count()
	countPeople := func(people bitmap.Set) wire.PeopleCounts {
		return r.comparePeople(people.CountAnd(members), portrait.Members, people.Count(), everyoneCount)
	}
	tagsPerBatch := 1 + portraitBatchValues/int(everyoneCount+1)
	for batch := range slices.Chunk(tags, tagsPerBatch) {
		builds := make([]buildstore.Result, len(batch))
		for i, tag := range batch {
			builds[i] = r.getTagBuild(tag.Name)
		}
		distributions, err := view.LoadDistributions(r.Context(), builds...)
		if err != nil {
			return nil, err
		}
		for i, tag := range batch {
			distribution := convertDistribution(tag, distributions[i], countPeople)
			r.redactDistribution(&distribution, portrait.Members)
			portrait.Tags = append(portrait.Tags, distribution)
		}
	}
	return portrait, nil
}

// comparePeople returns the exact counts and the rates of a tag value that memberCount of a segment's segmentSize
// members have, and peopleCount of all everyoneCount people. The arguments must be exact.
func (r *aggregateRequest) comparePeople(memberCount, segmentSize, peopleCount, everyoneCount int64) wire.PeopleCounts {
	counts := wire.PeopleCounts{
		People:          peopleCount,
		Members:         new(memberCount),
		MemberPercent:   r.ComputePercent(memberCount, segmentSize),
		EveryonePercent: r.ComputePercent(peopleCount, everyoneCount),
	}
	if counts.MemberPercent != nil && peopleCount > 0 {
		lift := float64(memberCount) / float64(segmentSize) * float64(everyoneCount) / float64(peopleCount)
		counts.Lift = new(math.Round(100*lift) / 100)
	}
	return counts
}

// redactDistribution rounds the exact member counts of distribution, in place, if r.Rounded is true. It first removes
// each member rate from which subtraction would give a count under ten. segmentSize is the number of all members.
func (r *aggregateRequest) redactDistribution(distribution *wire.Distribution, segmentSize int64) {
	hideRates := func(row *wire.PeopleCounts) {
		row.MemberPercent = nil
		row.Lift = nil
	}
	var valueRows []*wire.PeopleCounts
	for i := range distribution.Slices {
		valueRows = append(valueRows, &distribution.Slices[i].PeopleCounts)
	}
	allRows := append([]*wire.PeopleCounts{&distribution.PeopleCounts}, valueRows...)

	for _, row := range allRows {
		if r.HidesDifference(segmentSize, *row.Members) || r.HidesDifference(row.People, *row.Members) {
			hideRates(row)
		}
	}
	for _, total := range []int64{*distribution.Members, segmentSize} {
		counts := make([]int64, len(valueRows))
		for i, row := range valueRows {
			counts[i] = wire.KeepIfRated(*row.Members, row.MemberPercent)
		}
		for _, i := range r.FindRevealingCounts(total, counts) {
			hideRates(valueRows[i])
		}
	}
	for _, row := range allRows {
		row.Members = new(r.RoundCount(*row.Members))
	}
}

// selectPortraitTags returns the tags that the query parameter tag names, each of which must have been built. Without
// that parameter, it returns all built tags.
func (r *aggregateRequest) selectPortraitTags() ([]tagEntry, error) {
	requestedNames := r.URL.Query()["tag"]
	for _, name := range requestedNames {
		if _, err := r.getBuild(buildstore.Ref{Kind: expr.InputTag, Name: name}); err != nil {
			return nil, err
		}
	}
	var tags []tagEntry
	for _, tag := range r.config.Tags {
		isRequested := len(requestedNames) == 0 || slices.Contains(requestedNames, tag.Name)
		if isRequested && r.getTagBuild(tag.Name).RunID != 0 {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

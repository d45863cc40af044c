package api

import (
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/realtime/live"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// listSegments returns each segment with the statistics of its last successful build. The member count of a live
// segment (one that is updated between builds) is the current one, as in its status.
func (r *aggregateRequest) listSegments() (any, error) {
	summarizer := r.newSummarizer(r.project.Zone)
	segments := []wire.Segment{}
	var liveBuilds []buildstore.Result
	var liveIndexes []int
	for _, entry := range r.config.Segments {
		summary, build := summarizer.summarizeObject(expr.InputSegment, entry.Name)
		segment := wire.Segment{ObjectSummary: summary, Match: entry.Spec.Match, SegmentStats: build.SegmentStats}
		segment.Warnings = r.listBuildWarnings(build)
		if build.LiveState.Live && build.Members != nil {
			liveBuilds = append(liveBuilds, build)
			liveIndexes = append(liveIndexes, len(segments))
		}
		segments = append(segments, segment)
	}
	if len(liveBuilds) == 0 {
		return wire.SegmentList{Segments: segments}, nil
	}
	progress, err := live.ReadProgress(r.Context(), r.db, liveBuilds...)
	if err != nil {
		return nil, err
	}
	for i, index := range liveIndexes {
		segments[index].Members = new(*liveBuilds[i].Members + progress[i].MemberDelta)
	}
	return wire.SegmentList{Segments: segments}, nil
}

// loadSegmentMembers returns the current members of the named segment. For a live segment, it may create an identity
// snapshot, which writes to ClickHouse.
func (r *aggregateRequest) loadSegmentMembers(name string) (bitmap.Set, error) {
	build, err := r.getBuild(buildstore.Ref{Kind: expr.InputSegment, Name: name})
	if err != nil {
		return nil, err
	}
	if !build.LiveState.Live {
		return r.catalog.LoadMembers(r.Context(), build)
	}
	// The view's identity snapshot assigns dense ids to the people who are newer than the build.
	view, err := r.snapshotCache.NewEventsView(r.Context(), r.buildIndex)
	if err != nil {
		return nil, err
	}
	return view.LoadMembers(r.Context(), build)
}

// getOverlap returns the sizes of the intersection, the differences and the union of two segments. If r.Rounded is
// true, the intersection is rounded down, and the differences and the union are derived from that rounded count.
func (r *aggregateRequest) getOverlap() (any, error) {
	names := [2]string{r.PathValue("name"), r.PathValue("other")}
	first, err := r.loadSegmentMembers(names[0])
	if err != nil {
		return nil, err
	}
	second, err := r.loadSegmentMembers(names[1])
	if err != nil {
		return nil, err
	}
	// The segments' sizes are exact, as in their status. The other counts are derived from the rounded intersection,
	// so that they cannot reveal one that is under ten.
	firstCount := first.Count()
	secondCount := second.Count()
	exactBothCount := first.CountAnd(second)
	bothCount := r.RoundCount(exactBothCount)
	overlap := wire.Overlap{
		Segments:  names,
		Members:   [2]int64{firstCount, secondCount},
		Only:      [2]int64{firstCount - bothCount, secondCount - bothCount},
		Both:      bothCount,
		Either:    firstCount + secondCount - bothCount,
		Precision: r.Precision,
	}
	// Either rate gives away the exact intersection, and so both exact differences.
	if !r.HidesDifference(firstCount, exactBothCount) && !r.HidesDifference(secondCount, exactBothCount) {
		overlap.Percents[0] = r.ComputePercent(exactBothCount, firstCount)
		overlap.Percents[1] = r.ComputePercent(exactBothCount, secondCount)
	}
	return overlap, nil
}

// getSegmentHistory returns a segment's size on each day that it was built.
func (r *aggregateRequest) getSegmentHistory() (any, error) {
	name := r.PathValue("name")
	if err := r.checkExists(buildstore.Ref{Kind: expr.InputSegment, Name: name}); err != nil {
		return nil, err
	}
	days, err := buildstore.ReadSegmentHistory(r.Context(), r.db.WithMemoryLimit(), name)
	if err != nil {
		return nil, err
	}
	return wire.SegmentHistory{Segment: name, Days: days}, nil
}

package identity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/isolate"
)

// A link records that two ids arrived together. To resolve links is to merge their ids into people. A watermark is a
// value of the column stored_at at or before which no link is still to be inserted. A sender is an event's user id, or
// else its anonymous id. To set a link aside is to skip it, and record that in the table refusals.

// stepTimeout bounds each step of ResolveBatch: reading the new links, or resolving a part of them.
const stepTimeout = time.Minute

// costLimits bounds the links that are resolved at a time, by the sum of estimateCost over the new links and the
// earlier links of the same people.
type costLimits struct {
	// maxPartCost applies to new links that can be divided into smaller parts.
	maxPartCost int
	// maxGroupCost applies to one linkGroup, which cannot be divided. It is the size of 30 people with the most and the
	// longest ids.
	maxGroupCost int
}

var defaultCostLimits = costLimits{maxPartCost: 32 << 20, maxGroupCost: 128 << 20}

// BatchStats describes one call of ResolveBatch.
type BatchStats struct {
	// LinkCount is the number of new links.
	LinkCount int
	// ConflictCount is how many of the new links were rejected.
	ConflictCount int
	// HasMore is true if unresolved links may remain.
	HasMore bool
}

// ResolveBatch resolves the oldest unresolved links that were stored at or before storedWatermark, saves the resulting
// people, and advances the identity watermark. Call it again while it reports HasMore.
//
// Partitions store links in any order, but the result always equals that of ResolveLinks on all the links. To achieve
// that, ResolveBatch resolves again all the links of the people whom the new links could change. Each saved row has the
// batch's watermark as its version, so a resolver that is killed, or two that run concurrently, do no harm.
//
// If the people are too many to resolve at a time, it divides the new links into groups that share no person, and
// resolves a few groups at a time.
func ResolveBatch(ctx context.Context, db *clickhouse.DB, storedWatermark time.Time) (BatchStats, error) {
	return resolveBatchWithin(ctx, db, storedWatermark, defaultCostLimits)
}

// resolveBatchWithin resolves the oldest unresolved links up to storedWatermark, in steps that stay within limits, and
// advances the identity watermark.
func resolveBatchWithin(
	ctx context.Context, db *clickhouse.DB, storedWatermark time.Time, limits costLimits,
) (BatchStats, error) {
	batch, err := readLinkBatch(ctx, db, storedWatermark)
	if err != nil || batch.watermark.IsZero() {
		return BatchStats{}, err
	}
	r := &batchResolver{db: db, limits: limits, watermark: batch.watermark}
	if len(batch.links) > 0 {
		if err := r.resolveNewLinks(ctx, batch.links); err != nil {
			return BatchStats{}, err
		}
	}
	if err := insertWatermark(ctx, db, batch.watermark); err != nil {
		return BatchStats{}, err
	}
	return BatchStats{LinkCount: len(batch.links), ConflictCount: r.conflictCount, HasMore: batch.hasMore}, nil
}

// batchResolver resolves the new links of one batch.
type batchResolver struct {
	db     *clickhouse.DB
	limits costLimits
	// watermark is the latest commit timestamp of the new links.
	watermark time.Time
	// reconsiderFrom is the time of receipt before which the new links cannot change whether a link is rejected.
	reconsiderFrom time.Time
	// skippedPairs holds the sender and the other id of each new link that is set aside.
	skippedPairs map[[2]string]bool
	// conflictCount is how many of the new links were rejected so far.
	conflictCount int
}

// resolveNewLinks resolves newLinks, which are all the links of the batch, in one step if possible.
func (r *batchResolver) resolveNewLinks(ctx context.Context, newLinks []Link) error {
	r.reconsiderFrom = slices.MinFunc(newLinks, compareLinks).ReceivedAt
	if slices.ContainsFunc(newLinks, isSplit) {
		// A split also applies to the links that were received before it.
		r.reconsiderFrom = time.Unix(0, 0)
	}
	stepCtx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := r.resolvePart(stepCtx, newLinks, r.limits.maxPartCost)
	if isolate.IsLimitError(err) {
		return r.resolveInParts(ctx, newLinks)
	}
	return err
}

// resolveInParts divides newLinks into groups that share no person, and resolves as many groups at a time as fit.
//
// A group that is too large by itself connects very many people, usually through an id that they share. The links that
// connect them are set aside, and each person's own links are resolved.
func (r *batchResolver) resolveInParts(ctx context.Context, newLinks []Link) error {
	people, err := lookUpLinkedPeople(ctx, r.db, newLinks)
	if err != nil {
		return err
	}
	runner := isolate.Runner[linkGroup]{
		DB:            r.db,
		Stage:         stage.Resolver,
		Timeout:       stepTimeout,
		Process:       r.resolveGroups,
		Describe:      func(g linkGroup) isolate.Subject { return isolate.Subject{Sender: g.findMostLinkedID()} },
		CheckBaseline: r.checkBaseline,
	}
	result, err := runner.Run(ctx, groupLinks(newLinks, people))
	if err != nil {
		return err
	}
	ownLinks, sharedLinks := separateSharedLinks(slices.Concat(result.SetAside...), people)
	r.skippedPairs = map[[2]string]bool{}
	for _, link := range sharedLinks {
		r.skippedPairs[[2]string{link.Sender, link.Other}] = true
	}
	_, err = runner.Run(ctx, groupLinks(ownLinks, people))
	return err
}

// resolveGroups resolves the links of groups in one step.
func (r *batchResolver) resolveGroups(ctx context.Context, groups []linkGroup) error {
	if len(groups) == 1 {
		return r.resolvePart(ctx, groups[0], r.limits.maxGroupCost)
	}
	return r.resolvePart(ctx, slices.Concat(groups...), r.limits.maxPartCost)
}

// checkBaseline runs the queries of resolvePart for ids that nobody has.
func (r *batchResolver) checkBaseline(ctx context.Context) error {
	_, err := r.readAffectedLinks(ctx, []Link{{}}, r.limits.maxGroupCost)
	return err
}

// resolvePart resolves and saves the people whom newLinks could change. The error wraps isolate.ErrTooLarge if their
// links cost more than maxCost.
func (r *batchResolver) resolvePart(ctx context.Context, newLinks []Link, maxCost int) error {
	affectedLinks, err := r.readAffectedLinks(ctx, newLinks, maxCost)
	if err != nil {
		return err
	}
	resolution := ResolveLinks(affectedLinks)
	changeablePeople := maps.Clone(resolution.People)
	maps.DeleteFunc(changeablePeople, func(_ string, person *Person) bool {
		return person.isFullBefore(r.reconsiderFrom)
	})
	if err := insertPeople(ctx, r.db, changeablePeople, r.watermark); err != nil {
		return err
	}
	// A link that was received before reconsiderFrom and is accepted was accepted before, so its row is current.
	changeableLinks := slices.DeleteFunc(affectedLinks, func(link Link) bool {
		return isSplit(link) || link.ReceivedAt.Before(r.reconsiderFrom) && resolution.Conflicts[link] == ""
	})
	if err := insertRejections(ctx, r.db, resolution, changeableLinks, r.watermark); err != nil {
		return err
	}
	for _, link := range newLinks {
		if resolution.Conflicts[link] != "" {
			r.conflictCount++
		}
	}
	return nil
}

// readAffectedLinks returns the links, stored at or before r.watermark, among the people whom newLinks could change. It
// grows the set of affected ids until no link adds one, and reads the links of each id once. The error wraps
// isolate.ErrTooLarge if the ids and links cost more than maxCost.
//
// A link from an affected person to someone else was rejected. If it was received before r.reconsiderFrom, it stays
// rejected. Otherwise it may be accepted this time, so the person at its other end is affected too.
func (r *batchResolver) readAffectedLinks(ctx context.Context, newLinks []Link, maxCost int) ([]Link, error) {
	affected := &affectedSet{maxCost: maxCost, hasID: map[string]bool{}}
	addLink := func(link Link) error {
		if r.skippedPairs[[2]string{link.Sender, link.Other}] {
			return nil
		}
		return affected.addLink(link)
	}
	for _, link := range newLinks {
		if err := affected.addLinkedIDs(link); err != nil {
			return nil, err
		}
	}
	for readCount := 0; readCount < len(affected.ids); {
		if err := forEachMergedID(ctx, r.db, affected.ids[readCount:], affected.addID); err != nil {
			return nil, err
		}
		readIDs, unreadIDs := affected.ids[:readCount], affected.ids[readCount:]
		readCount = len(affected.ids)
		if err := r.forEachLinkOfIDs(ctx, unreadIDs, readIDs, addLink); err != nil {
			return nil, err
		}
	}
	return affected.links.links, nil
}

// forEachLinkOfIDs calls visit for each link with one end in ids, if its other end is in ids or in earlierIDs, or if it
// was received at or after r.reconsiderFrom.
func (r *batchResolver) forEachLinkOfIDs(ctx context.Context, ids, earlierIDs []string, visit func(Link) error) error {
	q := r.db.NewQuery()
	idTable, err := clickhouse.AddExternalList(q, "id String", ids)
	if err != nil {
		return err
	}
	isAffectedSQL := "if(id = sender, other, sender) IN " + idTable
	if len(earlierIDs) > 0 {
		earlierTable, err := clickhouse.AddExternalList(q, "id String", earlierIDs)
		if err != nil {
			return err
		}
		isAffectedSQL += " OR if(id = sender, other, sender) IN " + earlierTable
	}
	// If both rows of a link match, only the one under its sender is read.
	return forEachLink(ctx, q, fmt.Sprintf(
		"id IN %[1]s AND (id = sender OR sender NOT IN %[1]s) AND stored_at <= %s AND (%s OR received_at >= %s)",
		idTable, q.BindTime(r.watermark), isAffectedSQL, q.BindTime(r.reconsiderFrom)), visit)
}

// isSplit reports whether the link detaches an id from its person.
func isSplit(link Link) bool { return link.Kind == LinkSplit }

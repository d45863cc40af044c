package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
)

// bulkSend is the state of one request to enqueue a message for every member of a segment. A member who is held
// out is in the control group of the segment's triggers, and gets no message. A firing is the stored record of one
// member's message, or of their being held out.
type bulkSend struct {
	server   *server
	request  wire.SendRequest
	segment  buildstore.Ref
	holdout  firing.Holdout
	payload  plan.Payload
	snapshot requestSnapshot
	// evalSnapshot is compiled from snapshot when the first payload is evaluated.
	evalSnapshot *profile.EvalSnapshot
	// startedAt is the timestamp of all messages.
	startedAt time.Time
	// sentIDHashes holds, sorted, the hash of each message id that earlier sends of the segment to the Destination have
	// enqueued on the same date. Hashes take less memory than the ids of a large segment.
	sentIDHashes []xxh3.Uint128
	// seenPeople is the set of the hashed canonical ids of the members so far who have several ids. Members whom a
	// login has merged since the segment's build are one person.
	seenPeople map[uint64]struct{}
	// queuedCount and heldOutCount are the numbers of members so far who got a message, and who were held out.
	queuedCount, heldOutCount int64
}

// newSendMessageID returns the id of the message that a send of segment enqueues for person on date. key is the
// request's optional key, which allows a second send on the same date.
func newSendMessageID(segment, date, key, person string) string {
	return digest.HashJSON(segment, date, key, person)
}

func compareIDHashes(a, b xxh3.Uint128) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}

// countHeldOut sets b.heldOutCount. It writes nothing.
func (b *bulkSend) countHeldOut(ctx context.Context, members profile.MemberSet) error {
	if b.holdout.Percent == 0 || b.request.IncludeHoldout {
		return nil
	}
	return b.server.profileReader().ForEachMemberPage(ctx, members, profile.MemberColumns{},
		func(page []wire.Member) error {
			_, _, err := b.splitPage(ctx, page)
			return err
		})
}

// enqueueMembers enqueues a message for each member, except those who already have one, are held out, or were erased.
func (b *bulkSend) enqueueMembers(ctx context.Context, members profile.MemberSet) error {
	if err := b.loadSentIDs(ctx); err != nil {
		return err
	}
	enqueuePage := func(page []wire.Member) error { return b.enqueuePage(ctx, page) }
	return b.server.profileReader().ForEachMemberPage(ctx, members, profile.MemberColumns{}, enqueuePage)
}

// loadSentIDs fills b.sentIDHashes from the messages that sends of this segment have enqueued for the Destination since
// the start of the day.
func (b *bulkSend) loadSentIDs(ctx context.Context) error {
	zone := b.server.project.Zone
	year, month, day := b.startedAt.In(zone).Date()
	filter := outbox.Message{
		Destination: b.request.Destination,
		Type:        outbox.SegmentSent,
		Cause:       b.segment.Name,
		At:          timespan.StartOfDay(year, month, day, zone),
	}
	err := outbox.ForEachIDSince(ctx, b.server.db, filter, func(id string) {
		b.sentIDHashes = append(b.sentIDHashes, xxh3.HashString128(id))
	})
	slices.SortFunc(b.sentIDHashes, compareIDHashes)
	return err
}

// splitPage returns the current people of page, divided into those to send to and those who are held out, whom it adds
// to b.heldOutCount. It omits erased people, and those whom it has returned before.
func (b *bulkSend) splitPage(
	ctx context.Context, page []wire.Member,
) (recipients, heldOut []profile.Person, err error) {
	ids := make([]string, len(page))
	for i, member := range page {
		ids[i] = member.Person
	}
	people, err := b.server.profileReader().GetPeople(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	people, err = b.filterErased(ctx, b.filterSeen(people))
	if err != nil || b.request.IncludeHoldout {
		return people, nil, err
	}
	isHeldOut, err := b.holdout.FindHeldOut(ctx, b.server.db, people)
	if err != nil {
		return nil, nil, err
	}
	for i, person := range people {
		if isHeldOut[i] {
			heldOut = append(heldOut, person)
		} else {
			recipients = append(recipients, person)
		}
	}
	b.heldOutCount += int64(len(heldOut))
	return recipients, heldOut, nil
}

// filterSeen returns the people who are not in b.seenPeople, and adds them to it.
func (b *bulkSend) filterSeen(people []profile.Person) []profile.Person {
	var unseen []profile.Person
	for _, person := range people {
		hash := xxh3.HashString(person.CanonicalID)
		if _, isSeen := b.seenPeople[hash]; isSeen {
			continue
		}
		if len(person.IDs) > 1 {
			b.seenPeople[hash] = struct{}{}
		}
		unseen = append(unseen, person)
	}
	return unseen
}

// enqueuePage is enqueueMembers for one page of members. If the segment has a holdout group, it also records a firing
// for each member of either group, which keeps them in that group after a login.
func (b *bulkSend) enqueuePage(ctx context.Context, page []wire.Member) error {
	recipients, heldOut, err := b.splitPage(ctx, page)
	if err != nil {
		return err
	}
	recipients = slices.DeleteFunc(recipients, b.wasSent)
	payloads, err := b.evaluatePayloads(ctx, recipients)
	if err != nil {
		return fmt.Errorf("evaluating the payload of %s for %d members: %w", b.segment, len(recipients), err)
	}
	batch := firing.Batch{
		Destinations: []string{b.request.Destination},
		MessageType:  outbox.SegmentSent,
		MessageCause: b.segment.Name,
	}
	for i, person := range recipients {
		batch.Firings = append(batch.Firings, b.newFiring(person, firing.Fired, payloads[i]))
	}
	for _, person := range heldOut {
		batch.Firings = append(batch.Firings, b.newFiring(person, firing.HeldOut, "{}"))
	}
	b.queuedCount += int64(len(recipients))
	publisher := firing.Publisher{DB: b.server.db}
	if b.holdout.Percent == 0 {
		return publisher.EnqueueMessages(ctx, batch)
	}
	return publisher.Publish(ctx, batch)
}

// newFiring returns the firing of this send for person. Its id is that of the person's message.
func (b *bulkSend) newFiring(person profile.Person, outcome firing.Outcome, payload string) firing.Firing {
	return firing.Firing{
		ID:      b.newMessageID(person.CanonicalID),
		Cause:   fmt.Sprintf("%s/sent/%s", b.segment, b.request.Destination),
		Person:  person.CanonicalID,
		At:      b.startedAt,
		Outcome: outcome,
		Payload: payload,
		Detail:  "{}",
	}
}

// newMessageID returns the id of this send's message for the person whose canonical id is typedID.
func (b *bulkSend) newMessageID(typedID string) string {
	date := b.startedAt.In(b.server.project.Zone).Format(time.DateOnly)
	return newSendMessageID(b.segment.Name, date, b.request.Key, typedID)
}

// wasSent reports whether an earlier send has enqueued this send's message under any id of person.
func (b *bulkSend) wasSent(person profile.Person) bool {
	if len(b.sentIDHashes) == 0 {
		return false
	}
	return slices.ContainsFunc(person.IDs, func(id string) bool {
		_, isFound := slices.BinarySearchFunc(b.sentIDHashes, xxh3.HashString128(b.newMessageID(id)), compareIDHashes)
		return isFound
	})
}

// filterErased removes erased people from the slice people, in place. It considers only the erasures that were not yet
// complete when the send started.
func (b *bulkSend) filterErased(ctx context.Context, people []profile.Person) ([]profile.Person, error) {
	deletionLog, err := b.server.loadDeletionLog(ctx)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(people))
	for i, person := range people {
		ids[i] = person.CanonicalID
	}
	erasures, err := deletionLog.FindErasures(ctx, ids, b.startedAt)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(people, func(person profile.Person) bool {
		_, isErased := erasures[person.CanonicalID]
		return isErased
	}), nil
}

// evaluatePayloads returns one JSON payload for each person in people, in the same order. It is the payload that the
// segment's onEnter trigger would send at b.startedAt, or "{}" if there is none. It sets b.evalSnapshot on first use.
func (b *bulkSend) evaluatePayloads(ctx context.Context, people []profile.Person) ([]string, error) {
	if len(b.payload) == 0 || len(people) == 0 {
		return slices.Repeat([]string{"{}"}, len(people)), nil
	}
	reader := profile.Reader{DB: b.server.db.WithMemoryLimit(), Catalog: b.server.catalog}
	loader := profile.EvalContextLoader{Reader: reader, Zone: b.server.project.Zone}
	if b.evalSnapshot == nil {
		evalSnapshot, err := loader.LoadSnapshot(ctx, b.snapshot.config, b.snapshot.buildIndex, b.startedAt)
		if err != nil {
			return nil, err
		}
		b.evalSnapshot = evalSnapshot
	}
	subjects := make([]*profile.EvalSubject, len(people))
	for i, person := range people {
		subjects[i] = &profile.EvalSubject{Person: person}
	}
	return loader.EvaluatePayloads(ctx, b.evalSnapshot, b.payload, subjects, b.startedAt, profile.EvalBounds{})
}

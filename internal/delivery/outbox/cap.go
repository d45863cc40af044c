package outbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// cappedError is the Error of a capped message.
const cappedError = "the person's messages exceed the cap"

// CapEnforcer applies a Destination's frequency cap to new messages, by the time at which they were queued. A message
// counts towards the cap of its person, under any of their ids, unless it is capped, excluded or dropped.
//
// It remembers the messages that it has admitted, so use one for a single batch or a single pass over the backlog. It
// is not safe for concurrent use.
type CapEnforcer struct {
	DB          *clickhouse.DB
	Destination string
	Cap         plan.Cap
	// CountsDryRuns makes the messages of a dry run count.
	CountsDryRuns bool
	// Unstored holds the admitted messages whose state may not be stored yet, until Enforce moves them to timesByPerson.
	// The caller must list them before the first call, so that one that is stored in the meantime is not missed.
	Unstored []Delivery

	// timesByPerson holds the sorted queue times of the counted messages, by canonical id.
	timesByPerson map[string][]time.Time
	// countedIDs is the set of the ids of those messages.
	countedIDs map[string]bool
}

// Enforce sets to Capped each new message of batch that exceeds the cap, and returns the other messages. The messages
// are admitted in slice order. It modifies the array behind batch.
func (e *CapEnforcer) Enforce(ctx context.Context, batch []Delivery) ([]Delivery, error) {
	candidates := slices.DeleteFunc(slices.Clone(batch), func(d Delivery) bool { return !d.IsNew || d.Person == "" })
	if len(candidates) == 0 {
		return batch, nil
	}
	excess, err := e.findExcess(ctx, candidates)
	if err != nil {
		return nil, fmt.Errorf("applying the cap of destination %q to %d messages: %w", e.Destination, len(batch), err)
	}
	if len(excess) == 0 {
		return batch, nil
	}
	if err := e.recordCapped(ctx, excess); err != nil {
		return nil, fmt.Errorf("capping %d messages of destination %q: %w", len(excess), e.Destination, err)
	}
	isCapped := map[string]bool{}
	for _, d := range excess {
		isCapped[d.ID] = true
	}
	return slices.DeleteFunc(batch, func(d Delivery) bool { return isCapped[d.ID] }), nil
}

// findExcess returns the candidates that exceed the cap, and remembers the others in e, so that later calls count them.
func (e *CapEnforcer) findExcess(ctx context.Context, candidates []Delivery) (excess []Delivery, err error) {
	earlier, err := e.readCountedMessages(ctx, candidates)
	if err != nil {
		return nil, err
	}
	earlier = append(earlier, e.Unstored...)
	messages := slices.Concat(earlier, candidates)
	if len(e.countedIDs)+len(messages) <= e.Cap.Times {
		// The cap holds even if they are all for one person, so only a later call may need their canonical ids.
		e.Unstored = messages
		return nil, nil
	}
	canonicalIDs, err := readCanonicalIDs(ctx, e.DB, messages)
	if err != nil {
		return nil, err
	}
	e.Unstored = nil
	if e.countedIDs == nil {
		e.countedIDs = map[string]bool{}
		e.timesByPerson = map[string][]time.Time{}
	}

	for _, d := range earlier {
		if e.countedIDs[d.ID] {
			continue
		}
		e.countedIDs[d.ID] = true
		person := canonicalIDs[d.Person]
		index, _ := slices.BinarySearchFunc(e.timesByPerson[person], d.QueuedAt, time.Time.Compare)
		e.timesByPerson[person] = slices.Insert(e.timesByPerson[person], index, d.QueuedAt)
	}
	for _, d := range candidates {
		if e.countedIDs[d.ID] {
			continue
		}
		person := canonicalIDs[d.Person]
		times, isAdmitted := e.Cap.Admit(e.timesByPerson[person], d.QueuedAt)
		e.timesByPerson[person] = times
		if isAdmitted {
			e.countedIDs[d.ID] = true
		} else {
			excess = append(excess, d)
		}
	}
	return excess, nil
}

// readCountedMessages returns the stored messages that may count against candidates. It sets only their ID, Person and
// QueuedAt. It reads outdated rows of identities too, so it may also return messages of other people.
func (e *CapEnforcer) readCountedMessages(ctx context.Context, candidates []Delivery) ([]Delivery, error) {
	q := e.DB.NewQuery()
	people, err := clickhouse.AddExternalList(q, "id String", listPeople(candidates))
	if err != nil {
		return nil, err
	}
	earliest := slices.MinFunc(candidates, compareQueuedAt).QueuedAt
	statement := fmt.Sprintf(`
		SELECT id, person, queued_at FROM delivery_person_index
		WHERE destination = %[1]s AND queued_at > %[2]s AND (%[3]t OR NOT is_dry_run) AND person IN (
			SELECT id FROM %[4]s
			UNION ALL
			SELECT arrayJoin(ids) FROM identities WHERE id IN (SELECT person FROM identities WHERE id IN %[4]s))`,
		q.Bind(e.Destination), q.BindTime(earliest.Add(-e.Cap.Per)), e.CountsDryRuns, people)
	return scanMessageKeys(ctx, q, statement)
}

// scanMessageKeys runs statement, which selects id, person and queued_at, and returns a Delivery with those fields for
// each row.
func scanMessageKeys(ctx context.Context, q *clickhouse.Query, statement string) ([]Delivery, error) {
	var deliveries []Delivery
	var row Delivery
	err := q.ForEachRow(ctx, statement, func() error {
		deliveries = append(deliveries, row)
		return nil
	}, &row.ID, &row.Person, &row.QueuedAt)
	return deliveries, err
}

// readCanonicalIDs maps the Person of each delivery to that person's current canonical id.
func readCanonicalIDs(ctx context.Context, db *clickhouse.DB, deliveries []Delivery) (map[string]string, error) {
	ids := listPeople(deliveries)
	canonicalIDs := make(map[string]string, len(ids))
	for _, id := range ids {
		canonicalIDs[id] = id
	}
	q := db.NewQuery()
	idTable, err := clickhouse.AddExternalList(q, "id String", ids)
	if err != nil {
		return nil, err
	}
	// Rows arrive in order of version, so the latest overwrites the others.
	statement := "SELECT id, person FROM identities WHERE id IN " + idTable + " ORDER BY resolved_to"
	var id, canonicalID string
	err = q.ForEachRow(ctx, statement, func() error {
		canonicalIDs[id] = canonicalID
		return nil
	}, &id, &canonicalID)
	return canonicalIDs, err
}

// recordCapped stores the state Capped for deliveries, and then cancels their first queue entries. It copies the
// messages within ClickHouse, so deliveries need only their ID and QueuedAt.
func (e *CapEnforcer) recordCapped(ctx context.Context, deliveries []Delivery) error {
	stateFormat := fmt.Sprintf(`
		INSERT INTO delivery_state (%[1]s, queued_at, due_at, aged_from, state, error)
		SELECT %[1]s, queued_at, due_at, queued_at, '%[2]s', %[3]s FROM delivery_queue WHERE %%s AND sign = 1`,
		messageColumns, Capped, clickhouse.QuoteLiteral(cappedError))
	const cancelFormat = `
		INSERT INTO delivery_queue (destination, id, queued_at, due_at, sign)
		SELECT destination, id, queued_at, due_at, -1 FROM delivery_queue FINAL WHERE %s`
	for _, format := range []string{stateFormat, cancelFormat} {
		q := e.DB.NewQuery()
		ids, err := clickhouse.AddExternalList(q, "id String", listIDs(deliveries))
		if err != nil {
			return err
		}
		filter := fmt.Sprintf("destination = %s AND due_at BETWEEN %s AND %s AND id IN %s", q.Bind(e.Destination),
			q.BindTime(slices.MinFunc(deliveries, compareQueuedAt).QueuedAt),
			q.BindTime(slices.MaxFunc(deliveries, compareQueuedAt).QueuedAt), ids)
		if err := q.Exec(ctx, fmt.Sprintf(format, filter)); err != nil {
			return err
		}
	}
	return nil
}

func compareQueuedAt(a, b Delivery) int { return a.QueuedAt.Compare(b.QueuedAt) }

// listPeople returns the distinct values of Person among deliveries.
func listPeople(deliveries []Delivery) []string {
	people := make([]string, len(deliveries))
	for i, d := range deliveries {
		people[i] = d.Person
	}
	slices.Sort(people)
	return slices.Compact(people)
}

// listIDs returns the ID of each delivery.
func listIDs(deliveries []Delivery) []string {
	ids := make([]string, len(deliveries))
	for i, d := range deliveries {
		ids[i] = d.ID
	}
	return ids
}

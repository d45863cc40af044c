package firing

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// applyCap enforces the frequency cap limit: it sets the outcome Capped, in place, on each firing that would exceed it.
// The firings are admitted in slice order, and must all have the same Cause. A HeldOut firing counts towards the cap
// like a Fired one, and an Excluded firing does not. A firing is one match of a rule, or one membership change that a
// trigger reacts to.
func applyCap(ctx context.Context, db *clickhouse.DB, limit plan.Cap, firings []Firing) error {
	if limit.Times == 0 || len(firings) == 0 {
		return nil
	}
	timesByPerson, err := readFiringTimes(ctx, db, firings, limit.Per)
	if err != nil {
		return fmt.Errorf("reading earlier firings of %q: %w", firings[0].Cause, err)
	}
	for i := range firings {
		f := &firings[i]
		if f.Outcome == Excluded {
			continue
		}
		times, isAdmitted := limit.Admit(timesByPerson[f.Person], f.At)
		timesByPerson[f.Person] = times
		if !isAdmitted {
			f.Outcome = Capped
		}
	}
	return nil
}

// readFiringTimes returns, by person, the sorted times of the recorded firings that count towards the cap. It covers
// the people in the given batch of firings, from lookback before the batch's earliest firing. It searches under all ids
// of a person, so a cap holds across a login. It ignores the records that an earlier attempt left of the batch itself,
// so a retry gets the same outcomes.
func readFiringTimes(
	ctx context.Context, db *clickhouse.DB, firings []Firing, lookback time.Duration,
) (map[string][]time.Time, error) {
	var ids []string
	personByID := map[string]string{}
	inBatch := map[string]bool{}
	earliest := firings[0].At
	for _, f := range firings {
		if personByID[f.Person] != f.Person {
			for _, id := range append([]string{f.Person}, f.IDs...) {
				ids = append(ids, id)
				personByID[id] = f.Person
			}
		}
		inBatch[f.ID] = true
		earliest = timespan.Earlier(earliest, f.At)
	}

	q := db.NewQuery()
	idTable, err := clickhouse.AddExternalList(q, "id String", ids)
	if err != nil {
		return nil, err
	}
	statement := fmt.Sprintf(`
		SELECT id, any(person) AS person_id, min(at) AS first_at FROM firings
		WHERE cause = %s AND person IN %s AND at > %s AND outcome IN ('%s', '%s') GROUP BY id ORDER BY first_at`,
		q.Bind(firings[0].Cause), idTable, q.Bind(earliest.Add(-lookback)), Fired, HeldOut)
	timesByPerson := map[string][]time.Time{}
	var recorded Firing
	err = q.ForEachRow(ctx, statement, func() error {
		if !inBatch[recorded.ID] {
			person := personByID[recorded.Person]
			timesByPerson[person] = append(timesByPerson[person], recorded.At)
		}
		return nil
	}, &recorded.ID, &recorded.Person, &recorded.At)
	return timesByPerson, err
}

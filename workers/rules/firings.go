package rules

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/evaluate"
	"footfall.dev/footfall/internal/realtime/stream"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/isolate"
)

const (
	// publishBatchBytes is the approximate size of the matches, or of the firings, that are published together.
	publishBatchBytes = 8 << 20
	// evaluateTimeout limits one evaluation of audiences and payloads, and maxProfileBytes the result of each of its
	// statements.
	evaluateTimeout = 10 * time.Second
	maxProfileBytes = 64 << 20
)

// matchDetail is the JSON in the column firings.detail. A firing is the stored record of one match of a rule (see
// package firing). The keys must not change.
type matchDetail struct {
	// Steps holds the message ids of the events, by step name.
	Steps map[string][]string `json:"steps"`
	// First and Last are the positions of the first and the last event.
	First cep.Position `json:"first"`
	Last  cep.Position `json:"last"`
	// Trusted is true if every event was sent with a secret write key or was imported.
	Trusted bool `json:"trusted"`
}

// encodeMatchDetail returns the value of firings.detail for match.
func encodeMatchDetail(match cep.Match) string {
	// Marshal cannot fail for strings, integers and booleans.
	encoded, _ := json.Marshal(matchDetail{
		Steps:   match.ListMessageIDsByStep(),
		First:   match.First,
		Last:    match.Last,
		Trusted: match.IsTrusted(),
	})
	return string(encoded)
}

// decodeMatchRecord returns the record of the match that f was recorded for.
func decodeMatchRecord(f firing.Firing) (cep.MatchRecord, error) {
	var detail matchDetail
	if err := json.Unmarshal([]byte(f.Detail), &detail); err != nil {
		return cep.MatchRecord{}, fmt.Errorf("decoding the detail of firing %s: %w", f.ID, err)
	}
	record := cep.MatchRecord{First: detail.First, Last: detail.Last}
	if _, err := hex.Decode(record.ID[:], []byte(f.ID)); err != nil {
		return cep.MatchRecord{}, fmt.Errorf("decoding firing id %q: %w", f.ID, err)
	}
	return record, nil
}

// publishMatches records a firing for each match. For the firings that pass the audience and the frequency cap, it then
// sends the rule's outputs: messages to the outbox, and events to the topic. It discards the matches of people who are
// being erased, and returns deletionlog.ErrErased if an erasure has finished since the last check. A rule's audience is
// the condition that a person must satisfy for a match to fire. A person for whom the audience or the payload exceeds a
// limit is set aside: no rule runs for them for setAsideDuration.
func (s *session) publishMatches(ctx context.Context, matches []cep.Match) error {
	matches, err := deletionlog.FilterErased(ctx, s.erasures, matches, func(m cep.Match) string { return m.Person })
	if err != nil || len(matches) == 0 {
		return err
	}
	indexesByPerson := map[string][]int{}
	for i, match := range matches {
		indexesByPerson[match.Person] = append(indexesByPerson[match.Person], i)
	}
	loader := s.loader
	loader.DB = s.db.WithMaxQueryMemory(isolate.MaxQueryMemoryBytes).WithMaxResultBytes(maxProfileBytes)

	// selected and evaluated have the matches and the firings of the last call of Process.
	var selected []cep.Match
	var evaluated []firing.Firing
	result, err := isolate.Runner[string]{
		DB:      s.db,
		Stage:   stage.Rules,
		Timeout: evaluateTimeout,
		Process: func(ctx context.Context, people []string) error {
			selected = nil
			for _, person := range people {
				for _, index := range indexesByPerson[person] {
					selected = append(selected, matches[index])
				}
			}
			var err error
			evaluated, err = evaluate.BuildFirings(ctx, loader, s.rulesConfig, selected)
			return err
		},
		Commit:   func(ctx context.Context) error { return s.publishFirings(ctx, selected, evaluated) },
		Describe: func(person string) isolate.Subject { return isolate.Subject{Sender: person} },
		CheckBaseline: func(ctx context.Context) error {
			_, err := evaluate.BuildFirings(ctx, loader, s.rulesConfig, newEmptyMatches(selected))
			return err
		},
	}.Run(ctx, slices.Collect(maps.Keys(indexesByPerson)))
	for _, person := range result.SetAside {
		s.setPersonAside(person)
	}
	return err
}

// newEmptyMatches returns, for each rule in matches, a match that has no events and belongs to no real person.
func newEmptyMatches(matches []cep.Match) []cep.Match {
	matchByRule := map[*cep.Rule]cep.Match{}
	for _, match := range matches {
		steps := make([][]*cep.Event, len(match.Steps))
		matchByRule[match.Rule] = cep.Match{Rule: match.Rule, Person: isolate.UnusedID, Steps: steps}
	}
	return slices.Collect(maps.Values(matchByRule))
}

// publishFirings records evaluated, which has the firing of each element of matches, and sends their outputs.
func (s *session) publishFirings(ctx context.Context, matches []cep.Match, evaluated []firing.Firing) error {
	firings := firingsByRule{}
	for i, match := range matches {
		evaluated[i].Detail = encodeMatchDetail(match)
		firings[match.Rule] = append(firings[match.Rule], evaluated[i])
	}
	// The cap admits firings in slice order.
	for _, ruleFirings := range firings {
		slices.SortStableFunc(ruleFirings, func(a, b firing.Firing) int { return a.At.Compare(b.At) })
	}
	if err := s.newPublisher().Publish(ctx, firings.toBatches()...); err != nil {
		return err
	}
	return s.emitEvents(ctx, firings)
}

// resendOutputs sends the outputs again for every firing of the given rules that was recorded after the checkpoint. The
// previous session may have ended between recording a firing and sending its outputs. Duplicates are dropped
// downstream.
func (s *session) resendOutputs(ctx context.Context, rules []*cep.Rule) error {
	firings := firingsByRule{}
	sizeBytes := 0
	flush := func() error {
		if err := s.newPublisher().EnqueueMessages(ctx, firings.toBatches()...); err != nil {
			return err
		}
		err := s.emitEvents(ctx, firings)
		clear(firings)
		sizeBytes = 0
		return err
	}
	q := s.db.NewQuery()
	filter := fmt.Sprintf("outcome = '%s' AND recorded_at >= %s", firing.Fired, q.BindTime(s.cursor.CommitTimestamp))
	err := s.forEachFiring(ctx, q, rules, filter, "payload", func(rule *cep.Rule, _ string, f firing.Firing) error {
		firings[rule] = append(firings[rule], f)
		sizeBytes += len(f.Person) + len(f.Payload) + len(f.Detail)
		if sizeBytes < publishBatchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// restoreMatches registers recorded matches with engine, so that engine does not emit them again. It covers the matches
// of selection.Rules and selection.People that are dated selection.From or later.
func (s *session) restoreMatches(
	ctx context.Context, db *clickhouse.DB, engine *cep.Engine, selection stream.Selection,
) error {
	q := db.NewQuery()
	filter := "at >= " + q.Bind(selection.From)
	if selection.People != nil {
		ids, err := selection.BuildIDSubquery(q)
		if err != nil {
			return err
		}
		filter += " AND person IN " + ids
	}
	restoreMatch := func(rule *cep.Rule, person string, f firing.Firing) error {
		record, err := decodeMatchRecord(f)
		if err != nil {
			return err
		}
		// A match of an earlier revision of the rule must not cause matches of this one to be skipped.
		if !time.UnixMilli(record.First.TimestampMillis).Before(rule.Since) {
			engine.RestoreMatch(rule, person, record)
		}
		return nil
	}
	return s.forEachFiring(ctx, q, selection.Rules, filter, "''", restoreMatch)
}

// forEachFiring calls visit for each recorded firing of rules that meets the SQL condition filter and whose person is
// in the session's shard. currentPerson is the person's canonical id now, and f.Person that at the time of the firing.
// payloadSQL is the expression for f.Payload.
func (s *session) forEachFiring(
	ctx context.Context, q *clickhouse.Query, rules []*cep.Rule, filter, payloadSQL string,
	visit func(rule *cep.Rule, currentPerson string, f firing.Firing) error,
) error {
	ruleByCause := map[string]*cep.Rule{}
	// The empty string keeps the list valid if there are no rules.
	causes := "''"
	for _, rule := range rules {
		ruleByCause[rule.Cause()] = rule
		causes += ", " + q.Bind(rule.Cause())
	}
	personSQL, joinSQL := identity.JoinPersonSQL("person", "SELECT person FROM selected")
	statement := fmt.Sprintf(`
		WITH selected AS (SELECT * FROM firings WHERE cause IN (%s) AND %s)
		SELECT %s AS current_person, person, cause, id, at, outcome, %s, detail FROM selected %s
		WHERE %s`, causes, filter, personSQL, payloadSQL, joinSQL, s.shard.BuildFilterSQL("current_person"))
	var f firing.Firing
	var currentPerson, outcome string
	err := q.ForEachRow(ctx, statement, func() error {
		f.Outcome = firing.Outcome(outcome)
		return visit(ruleByCause[f.Cause], currentPerson, f)
	}, &currentPerson, &f.Person, &f.Cause, &f.ID, &f.At, &outcome, &f.Payload, &f.Detail)
	if err != nil {
		return fmt.Errorf("reading the firings of %d rules: %w", len(rules), err)
	}
	return nil
}

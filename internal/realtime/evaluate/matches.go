// Package evaluate is the part of rule processing that queries ClickHouse after package cep has found matches. It
// evaluates a match's audience and payload, backtests a rule on stored events, and counts recorded matches. A rule's
// audience is the condition that a person must satisfy for a match to fire.
package evaluate

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/isolate"
)

// maxPayloadBytes limits the total size of the payloads that one call of BuildFirings returns.
const maxPayloadBytes = 64 << 20

// BuildFirings returns one firing (the record of a match; see package firing) for each match, in the same order, with
// its payload evaluated. The outcome is Excluded if the person is currently outside the rule's audience, and otherwise
// Fired. A match that is dated in the future gets the current time. The caller applies frequency caps. The error wraps
// isolate.ErrTooLarge if the payloads exceed maxPayloadBytes.
func BuildFirings(
	ctx context.Context, loader profile.EvalContextLoader, config *configstore.Config, matches []cep.Match,
) ([]firing.Firing, error) {
	people, err := loadPeople(ctx, loader, config, matches)
	if err != nil {
		return nil, fmt.Errorf("loading the people of %d matches: %w", len(matches), err)
	}
	var payloads cep.PayloadEvaluator
	emptyProfile := &profile.EvalContext{}
	now := time.Now()
	firings := make([]firing.Firing, len(matches))
	payloadBytes := 0
	for i, match := range matches {
		person := people[match.Person]
		if person == nil {
			person = emptyProfile
		}
		f := firing.Firing{
			ID:      hex.EncodeToString(match.ID[:]),
			Cause:   match.Rule.Cause(),
			Person:  match.Person,
			IDs:     person.IDs,
			At:      match.At,
			Outcome: firing.Fired,
			Payload: payloads.Evaluate(match, person.ResolveInput),
		}
		payloadBytes += len(f.Payload)
		if payloadBytes > maxPayloadBytes {
			return nil, fmt.Errorf("the payloads of the matches exceed %d MiB: %w",
				maxPayloadBytes>>20, isolate.ErrTooLarge)
		}
		// Without this limit a client could bypass a cap by sending timestamps in the future.
		if f.At.After(now) {
			f.At = now
		}
		if !person.Satisfies(match.Rule.Audience) {
			f.Outcome = firing.Excluded
		}
		firings[i] = f
	}
	return firings, nil
}

// loadPeople returns the evaluation contexts that matches need, by person. A match needs one only if its rule reads
// the profile, or has a cap, which counts firings under all of the person's ids.
func loadPeople(
	ctx context.Context, loader profile.EvalContextLoader, config *configstore.Config, matches []cep.Match,
) (map[string]*profile.EvalContext, error) {
	var personIDs []string
	var expressions []*expr.Node
	needsProfile := map[*cep.Rule]bool{}
	for _, match := range matches {
		rule := match.Rule
		if _, seen := needsProfile[rule]; !seen {
			ruleExpressions := append(rule.Payload.Nodes(), rule.Audience)
			expressions = append(expressions, ruleExpressions...)
			needsProfile[rule] = rule.Cap.Times > 0 || len(profile.CollectInputs(ruleExpressions...)) > 0
		}
		if needsProfile[rule] {
			personIDs = append(personIDs, match.Person)
		}
	}
	return loader.Load(ctx, config, personIDs, expressions...)
}

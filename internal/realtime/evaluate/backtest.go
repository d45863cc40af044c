package evaluate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/stream"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/isolate"
)

// matchBatchSize is the number of buffered matches at which a backtest evaluates them. A batch can be larger, because
// the matches of one person are never split.
const matchBatchSize = 5000

// Backtest runs a rule over stored events, imported ones included. It records no firing and sends no message. A firing
// is the record of one match of a rule.
type Backtest struct {
	Loader profile.EvalContextLoader
	Config *configstore.Config
	Rule   *cep.Rule
	// From is the simulated creation time of the rule, and To is the simulated current time.
	From, To time.Time
	// Limit is the maximum number of people in the result's Top.
	Limit int

	result      wire.BacktestResult
	firedByDate map[string]int64
}

// Run returns what the rule would have done between From and To. The audience is evaluated on current profiles. A
// rule's audience is the condition that a person must satisfy for a match to fire.
func (b Backtest) Run(ctx context.Context) (wire.BacktestResult, error) {
	// OnMatches cannot return an error, so it cancels the query that feeds it.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	b.result = wire.BacktestResult{
		From: b.From,
		To:   b.To,
		Days: []wire.DailyFiringCount{},
		Top:  []wire.PersonFiringCount{},
	}
	b.firedByDate = map[string]int64{}

	// The result has no payloads. countFirings applies the cap, for which BuildFirings would load every person's ids.
	rule := b.Rule.WithoutPayload()
	rule.Cap.Times = 0

	var batch []cep.Match
	runner := cep.BatchRunner{Rule: rule, End: b.To, OnMatches: func(matches []cep.Match) {
		slices.SortStableFunc(matches, func(a, b cep.Match) int { return a.At.Compare(b.At) })
		for _, match := range matches {
			// Only a payload reads the events, which can be large.
			match.Steps = nil
			batch = append(batch, match)
		}
		if len(batch) < matchBatchSize {
			return
		}
		if err := b.countBatch(ctx, batch); err != nil {
			cancel(err)
		}
		batch = nil
	}}
	selection := stream.Selection{
		Rules:          []*cep.Rule{rule},
		From:           b.From,
		To:             b.To,
		IncludeImports: true,
		OrderByPerson:  true,
	}
	if err := selection.ReadEvents(ctx, b.Loader.DB, runner.Add); err != nil {
		return b.result, cmp.Or(context.Cause(ctx), err)
	}
	runner.Flush()
	if err := context.Cause(ctx); err != nil {
		return b.result, err
	}
	if err := b.countBatch(ctx, batch); err != nil {
		return b.result, err
	}

	for _, date := range slices.Sorted(maps.Keys(b.firedByDate)) {
		b.result.Days = append(b.result.Days, wire.DailyFiringCount{Date: date, Fired: b.firedByDate[date]})
	}
	b.result.Cut += runner.DroppedPartials
	return b.result, nil
}

// countBatch applies the audience to matches, and calls countFirings. If the profiles of the people exceed a limit, it
// processes each half of the people separately. It skips a person who alone exceeds the limit on the size of profiles,
// as the rules worker does, and counts their matches in b.result.Cut. If a person is in matches, all their matches must
// be there, contiguous and in order of time.
func (b *Backtest) countBatch(ctx context.Context, matches []cep.Match) error {
	firings, err := BuildFirings(ctx, b.Loader, b.Config, matches)
	if err == nil {
		b.countFirings(firings)
		return nil
	}
	if ctx.Err() != nil || !isolate.IsLimitError(err) {
		return err
	}

	// personStarts has the index of the first match of each person.
	var personStarts []int
	for i, match := range matches {
		if i == 0 || match.Person != matches[i-1].Person {
			personStarts = append(personStarts, i)
		}
	}
	if len(personStarts) > 1 {
		middle := personStarts[len(personStarts)/2]
		if err := b.countBatch(ctx, matches[:middle]); err != nil {
			return err
		}
		return b.countBatch(ctx, matches[middle:])
	}
	if !errors.Is(err, isolate.ErrTooLarge) {
		return err
	}
	b.result.Cut += int64(len(matches))
	return nil
}

// countFirings applies the frequency cap to firings, and adds the outcomes to b.result and b.firedByDate. It keeps only
// the b.Limit people with the most firings in b.result.Top.
func (b *Backtest) countFirings(firings []firing.Firing) {
	result := &b.result
	var person *wire.PersonFiringCount
	var admittedTimes []time.Time // Of person.
	for _, f := range firings {
		result.Matches++
		if f.Outcome == firing.Excluded {
			result.Excluded++
			continue
		}
		if person == nil || person.Person != f.Person {
			result.People++
			result.Top = append(result.Top, wire.PersonFiringCount{Person: f.Person})
			person = &result.Top[len(result.Top)-1]
			admittedTimes = nil
		}
		var admitted bool
		admittedTimes, admitted = b.Rule.Cap.Admit(admittedTimes, f.At)
		if !admitted {
			result.Capped++
			continue
		}
		result.Fired++
		person.Fired++
		person.LastAt = f.At.In(b.Loader.Zone)
		b.firedByDate[person.LastAt.Format(time.DateOnly)]++
	}
	slices.SortFunc(result.Top, func(a, b wire.PersonFiringCount) int {
		return cmp.Or(cmp.Compare(b.Fired, a.Fired), cmp.Compare(a.Person, b.Person))
	})
	result.Top = result.Top[:min(len(result.Top), b.Limit)]
}

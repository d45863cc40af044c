//go:build integration

package rules

import (
	"testing"
	"time"

	"footfall.dev/footfall/internal/realtime/evaluate"
	"footfall.dev/footfall/test/assert"
)

// The audience reads 20 MB of traits, which exceeds the limit for one batch of matches.
func TestBacktest_SplitsBatchWithLargeTraits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
steps: [{name: cart, event: Added}]
within: 1h
audience: has(traits.note)
cap: {times: 1, per: 1d}`)
	f.catchUp()
	// Each of 100 people has two matches, and 80 of them have the trait.
	f.insertCarts(200, "concat('user:', number % 100)", "'{}'")
	assert.NoError(t, f.worker.db.NewQuery().Exec(t.Context(), `
		INSERT INTO traits (sender, trait, value, timestamp, received_at)
		SELECT concat('user:', number), 'note', concat('"', repeat('x', 250000), '"'), now(), now() FROM numbers(80)`))

	result, err := evaluate.Backtest{
		Loader: f.worker.loader,
		Config: f.worker.config.Load(),
		Rule:   f.session.rules[0],
		From:   time.Now().Add(-time.Hour),
		To:     time.Now().Add(time.Hour),
	}.Run(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "people", result.People, 80)
	assert.Equal(t, "fired matches", result.Fired, 80)
	assert.Equal(t, "capped matches", result.Capped, 80)
	assert.Equal(t, "excluded matches", result.Excluded, 40)
}

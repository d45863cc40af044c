//go:build integration

package profile

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/isolate"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// Load must combine the events and traits of all of a person's ids, skip bot events, and accept an unknown id.
func TestEvalContextLoader_Load(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	// user:1 and anonymous:a are one person. One commit timestamp is ahead of this process's clock.
	for _, statement := range []string{`
		INSERT INTO events (sender, type, event, properties, bot, timestamp, received_at, stored_at)
		SELECT sender, 'track', event, properties, bot, now() - toIntervalHour(hours_ago), now(), now() + skew
		FROM values('sender String, event String, properties String, bot Bool, hours_ago Int32, skew Int32',
			('user:1', 'Ordered', '{"total":5}', false, 0, 60),
			('user:1', 'Ordered', '{"total":50}', true, 0, 0),
			('user:1', 'Viewed', '{}', false, 0, 0),
			('anonymous:a', 'Ordered', '{"total":50}', false, 5, 0),
			('anonymous:a', 'Ordered', '{"total":50}', false, 240, 0),
			('user:2', 'Ordered', '{"total":50}', false, 0, 0))`, `
		INSERT INTO traits (sender, trait, value, timestamp, received_at)
		SELECT 'user:1', 'plan', '"pro"', now(), now()`, `
		INSERT INTO identities (id, person, ids, resolved_to)
		VALUES ('user:1', 'user:1', ['user:1', 'anonymous:a'], now64(6)), ('anonymous:a', 'user:1', [], now64(6))`,
	} {
		assert.NoError(t, db.NewQuery().Exec(t.Context(), statement))
	}

	ids := []string{"user:1", "anonymous:a", "user:2", "user:unknown"}
	tests := []struct {
		expression string
		// expected holds the JSON value for each of ids, or "" if it is missing.
		expected []string
	}{
		{"count('Ordered')", []string{"3", "3", "1", "0"}},
		{"count('Ordered', '2d')", []string{"2", "2", "1", "0"}},
		{"count('Ordered', '2h')", []string{"1", "1", "1", "0"}},
		{"count('Ordered', '2d', properties.total > 10)", []string{"1", "1", "1", "0"}},
		{"did('Viewed')", []string{"true", "true", "false", "false"}},
		{"traits.plan", []string{`"pro"`, `"pro"`, "", ""}},
		{"segment('missing')", []string{"false", "false", "false", "false"}},
	}
	var expressions []*expr.Node
	for _, test := range tests {
		node, err := expr.CompileValue(test.expression, expr.PersonScope.WithZone(time.UTC))
		assert.NoError(t, err)
		expressions = append(expressions, node)
	}
	loader := EvalContextLoader{Reader: Reader{DB: db, Catalog: catalog.New(db, 1<<20)}, Zone: time.UTC}
	contexts, err := loader.Load(t.Context(), &configstore.Config{}, ids, expressions...)
	assert.NoError(t, err)

	for i, test := range tests {
		var actual []string
		for _, id := range ids {
			evaluator := expr.Evaluator{LookupInput: contexts[id].ResolveInput}
			actual = append(actual, string(evaluator.EvalJSON(expressions[i])))
		}
		assert.DeepEqual(t, test.expression, actual, test.expected)
	}
}

// Load must read only the traits that its expressions name, and must refuse a batch whose traits are too large.
func TestEvalContextLoader_LoadsOnlyNamedTraits(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	// user:0 has 100 traits of 250 KB, and 99 other people have one each.
	assert.NoError(t, db.NewQuery().Exec(t.Context(), `
		INSERT INTO traits (sender, trait, value, timestamp, received_at)
		SELECT concat('user:', greatest(number - 99, 0)), concat('t', least(number, 99)),
			concat('"', repeat('x', 250000), '"'), now(), now()
		FROM numbers(199)`))
	node, err := expr.CompileCondition("has(traits.t99)", expr.PersonScope.WithZone(time.UTC))
	assert.NoError(t, err)
	loader := EvalContextLoader{Reader: Reader{DB: db, Catalog: catalog.New(db, 1<<20)}, Zone: time.UTC}

	contexts, err := loader.Load(t.Context(), &configstore.Config{}, []string{"user:0"}, node)
	assert.NoError(t, err)
	assert.Equal(t, "loaded traits", len(contexts["user:0"].Traits), 1)
	assert.Equal(t, "condition", contexts["user:0"].Satisfies(node), true)

	var ids []string
	for i := range 100 {
		ids = append(ids, fmt.Sprint("user:", i))
	}
	_, err = loader.Load(t.Context(), &configstore.Config{}, ids, node)
	assert.Equal(t, "ErrTooLarge for 25 MB of traits", errors.Is(err, isolate.ErrTooLarge), true)
}

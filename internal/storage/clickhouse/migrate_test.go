//go:build integration

package clickhouse

import (
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// The owner UID, which identifies the namespace that owns a database, is empty at first and is then the last value set.
// A database with tables but no owner is unusable.
func TestOwnerUID_Lifecycle(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	config := newSharedServerConfig(t)
	ownerUID, err := LookupOwnerUID(ctx, config)
	assert.NoError(t, err)
	assert.Equal(t, "owner of a missing database", ownerUID, "")

	db := openEmptyDatabase(t, config)
	assert.NoError(t, CreateDatabase(ctx, config))
	assert.NoError(t, db.NewQuery().Exec(ctx, "CREATE TABLE invoices (n UInt8) ENGINE = Memory"))
	_, err = db.GetOwnerUID(ctx)
	assertUnusable(t, err, "invoices")

	assert.NoError(t, db.NewQuery().Exec(ctx, "DROP TABLE invoices"))
	assert.NoError(t, db.SetOwnerUID(ctx, "first"))
	assert.NoError(t, db.SetOwnerUID(ctx, "second"))
	ownerUID, err = LookupOwnerUID(ctx, config)
	assert.NoError(t, err)
	assert.Equal(t, "owner after two updates", ownerUID, "second")
}

// Each migration can be applied twice to give a working schema. Migrate rejects another zone or a newer schema.
func TestMigrate_NewDatabase(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db := openEmptyDatabase(t, newSharedServerConfig(t))
	assert.NoError(t, db.SetOwnerUID(ctx, "owner"))
	applyEachMigrationTwice(t, db)

	t.Run("owner is kept", func(t *testing.T) {
		ownerUID, err := db.GetOwnerUID(ctx)
		assert.NoError(t, err)
		assert.Equal(t, "owner", ownerUID, "owner")
	})
	t.Run("events table checks the token and the deadline", func(t *testing.T) {
		insertEvent := func(token, messageID string, timeout time.Duration) error {
			return db.Insert(ctx, "events", token,
				Column{Name: "message_id", Values: []string{messageID}},
				Column{Name: "store_by", Values: []time.Time{time.Now().Add(timeout)}})
		}
		assert.NoError(t, insertEvent("a", "first", time.Hour))
		assert.NoError(t, db.Migrate(ctx, time.UTC))
		assert.NoError(t, insertEvent("a", "duplicate token", time.Hour))
		message, _ := ServerErrorMessage(insertEvent("b", "late", -time.Minute))
		// owner_is_current is the constraint that rejects a row after its deadline, store_by.
		assert.Contains(t, message, "owner_is_current")
		assert.NoError(t, insertEvent("b", "on time", time.Hour))

		ids, err := ScanColumn[string](ctx, db.NewQuery(), "SELECT message_id FROM events ORDER BY 1")
		assert.NoError(t, err)
		assert.DeepEqual(t, "stored message ids", ids, []string{"first", "on time"})
	})
	// The embedded ClickHouse has no Keeper, so the replicated statements can be parsed but not run.
	t.Run("replicated statements parse", func(t *testing.T) {
		var statements []string
		for _, ddl := range renderAll(t, readAllMigrations(t), replicatedTopology) {
			statements = append(statements, ddl.statements...)
		}
		q := db.NewQuery()
		table, err := AddExternalList(q, "statement String", statements)
		assert.NoError(t, err)
		formatted, err := ScanColumn[string](ctx, q, "SELECT formatQuerySingleLine(statement) FROM "+table)
		assert.NoError(t, err)
		assert.Equal(t, "parsed statements", len(formatted), len(statements))
	})
	t.Run("different time zone", func(t *testing.T) {
		err := db.Migrate(ctx, time.FixedZone("Asia/Tokyo", 9*3600))
		assertUnusable(t, err, "made for the time zone UTC")
	})
	t.Run("newer schema", func(t *testing.T) {
		assert.NoError(t, db.NewQuery().Exec(ctx, "INSERT INTO migrations (version, zone) VALUES (999, 'UTC')"))
		assertUnusable(t, db.Migrate(ctx, time.UTC), "upgrade the operator")
	})
}

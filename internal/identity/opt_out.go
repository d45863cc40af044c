package identity

import (
	"context"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// An opt-out trait is one of the Project's optOutTraits. Its value true ranks as if a trusted source had set it, so
// only a later trusted value replaces it.

// BuildOptOutPrecedenceSQL returns the replacement of clickhouse.TraitPrecedenceSQL for an opt-out trait whose JSON
// value is valueSQL. The materialized view public_true_traits_to_profile_index computes the same key.
func BuildOptOutPrecedenceSQL(valueSQL string) string {
	return fmt.Sprintf(`(bitShiftLeft(toUInt128(trusted OR %s IN ('true', '"true"')), 110) + %s)`,
		valueSQL, clickhouse.RecencySQL)
}

// IsOptOutValue reports whether valueJSON equals true in an expression: it is the boolean or the string.
func IsOptOutValue(valueJSON string) bool { return valueJSON == "true" || valueJSON == `"true"` }

// SaveOptOutTraits stores the keys of the opt-out traits for the view person_traits. It writes nothing if they are
// unchanged.
func SaveOptOutTraits(ctx context.Context, db *clickhouse.DB, keys []string) error {
	var storedKeys []string
	q := db.WithLowLatencySettings().NewQuery()
	if err := q.ScanRow(ctx, "SELECT argMax(keys, set_at) FROM opt_out_policies", &storedKeys); err != nil {
		return fmt.Errorf("reading the opt-out traits: %w", err)
	}
	if slices.Equal(storedKeys, keys) {
		return nil
	}
	err := db.Insert(ctx, "opt_out_policies", "", clickhouse.Column{Name: "keys", Values: [][]string{keys}})
	if err != nil {
		return fmt.Errorf("saving %d opt-out traits: %w", len(keys), err)
	}
	return nil
}

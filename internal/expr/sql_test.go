package expr_test

import (
	"strings"
	"testing"

	"footfall.dev/footfall/internal/expr"
)

func TestSQLBuilder_ValuesAreOnlyInParameters(t *testing.T) {
	node := mustCompile(t, `properties.secret1['secret2'].exists(secret3, secret3 in ['secret4']) ||
		properties.secret5 == 7654321 || timestamp > '2031-01-01'`, expr.EventScope)
	var q expr.SQLBuilder
	sql := q.ConditionSQL(node, nil)
	for _, value := range []string{"secret", "7654321", "2031"} {
		if strings.Contains(sql, value) {
			t.Errorf("expected no %q in the SQL: %s", value, sql)
		}
	}
}

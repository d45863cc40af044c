package clickhouse

import (
	"fmt"
	"strings"
	"time"
)

// RecencySQL is a sort key that orders events by timestamp, and ties by received_at. It is a UInt128 below 2^110. The
// added constant makes timestamps before 1970 positive.
const RecencySQL = "(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(timestamp) + 3000000000000), 64)" +
	" + toUInt64(toUnixTimestamp64Nano(received_at)))"

// TraitPrecedenceSQL is a sort key for the values of a trait, of which the greatest wins: a value from a trusted
// source (a TrackingConfig with a secret write key) outranks every other, and then the most recent does. Migrations use
// it, so it must not change.
const TraitPrecedenceSQL = "(bitShiftLeft(toUInt128(trusted), 110) + " + RecencySQL + ")"

// BindTime binds t as a parameter and returns its SQL. It keeps microseconds, the precision of commit timestamps (the
// times at which batches of events are stored).
func (q *Query) BindTime(t time.Time) string {
	return "fromUnixTimestamp64Micro(" + q.Bind(t.UnixMicro()) + ")"
}

// StoredBetweenSQL returns the condition after < stored_at <= until. A row's stored_at is the commit timestamp of the
// batch that inserted it.
func (q *Query) StoredBetweenSQL(after, until time.Time) string {
	return fmt.Sprintf("stored_at > %s AND stored_at <= %s", q.BindTime(after), q.BindTime(until))
}

// QuoteIdentifier quotes name as a single identifier, even if it contains dots.
func QuoteIdentifier(name string) string { return quoteWith(name, "`") }

// QuoteQualifiedName quotes each dot-separated part of a table or column name, such as "shop.orders".
func QuoteQualifiedName(name string) string {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		parts[i] = QuoteIdentifier(part)
	}
	return strings.Join(parts, ".")
}

// QuoteLiteral quotes value as a string literal. It is for DDL, which accepts no parameters. Elsewhere, use Bind.
func QuoteLiteral(value string) string { return quoteWith(value, "'") }

// quoteWith encloses value in delimiter, escaping backslashes and the delimiter.
func quoteWith(value, delimiter string) string {
	escaped := strings.NewReplacer(`\`, `\\`, delimiter, `\`+delimiter).Replace(value)
	return delimiter + escaped + delimiter
}

package deletionlog

import (
	"encoding/json"
	"fmt"
	"regexp"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// An alias call keeps its previousId among its properties, without an id type. That id can belong to a person other
// than the call's sender. When that person is erased, the call is kept, and its previousId becomes null.

// previousIDPattern matches a previousId in compact JSON, and captures its value, which is a string or a number.
// ClickHouse's JSON functions would reject a document that has an integer of more than 64 bits.
var previousIDPattern = regexp.MustCompile(`"previousId":("(?:[^"\\]|\\.)*"|[-+.eE0-9]+)`)

// clearedPreviousID replaces each match of previousIDPattern.
const clearedPreviousID = `"previousId":null`

// extractPreviousIDs returns the previousId of e both as a user id and as an anonymous id, if e is an alias call.
func extractPreviousIDs(e *event.Event) []string {
	if e.Type != "alias" {
		return nil
	}
	var ids []string
	for _, match := range previousIDPattern.FindAllStringSubmatch(e.Properties, -1) {
		id := match[1]
		// A number fails to decode as a string, and so keeps its text.
		_ = json.Unmarshal([]byte(match[1]), &id)
		ids = appendPossibleIDs(ids, id)
	}
	return ids
}

// PreviousIDsSQL is an expression for the array of typed ids that the previousId of an alias call in the table events
// may stand for.
var PreviousIDsSQL = buildPossibleIDsSQL(fmt.Sprintf(
	`arrayMap(raw -> if(startsWith(raw, '"'), JSONExtractString(raw), raw), extractAll(properties, %s))`,
	clickhouse.QuoteLiteral(previousIDPattern.String())))

// ClearPreviousIDSQL is the assignment that sets the previousId of a row of the table events to null.
var ClearPreviousIDSQL = fmt.Sprintf("properties = replaceRegexpAll(properties, %s, %s)",
	clickhouse.QuoteLiteral(previousIDPattern.String()), clickhouse.QuoteLiteral(clearedPreviousID))

package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file generates the SQL that reads JSON without loss of digits. The functions take and return SQL. An argument
// named json, str or number may appear more than once in the result, so it must be an identifier: see letX.
//
// ClickHouse's JSON functions parse decimals as doubles, and reject a whole document that has an integer of more than
// 64 bits. So in the rare document that has such a number, every number is first wrapped as a string in a marker
// object, and is unwrapped in the result. The marker has a duplicate key, which stored JSON never has.
const (
	// lossyNumberPattern finds a number that a double would change, or would print with an exponent.
	lossyNumberPattern = `(?:^|[:,[\s])-?(?:[0-9.]{16}|[0-9.]+[eE]|0\.00000)`
	// nextNumberPattern captures all that precedes the next number outside a string, and that number.
	nextNumberPattern = `((?:"(?:[^"\\]|\\.)*"|[^"0-9-])*)([0-9-][0-9.eE+-]*)`
	// wrapReplacement replaces a match of nextNumberPattern, and puts the number in a marker object.
	wrapReplacement = `\1{"\\u0000":0,"\\u0000":"\2"}`
	// wrappedNumberPattern matches a marker object, and captures its number.
	wrappedNumberPattern = `\{"\\u0000":0,"\\u0000":"([^"]*)"\}`
)

// buildHasLossyNumberSQL returns SQL for whether json has a number that ClickHouse's JSON functions could change.
func (t translator) buildHasLossyNumberSQL(json string) string {
	return "match(" + json + ", " + t.Bind(lossyNumberPattern) + ")"
}

// wrapNumbers returns SQL for a JSON array whose first item is json, with its numbers wrapped. The array ends in a
// number so that nextNumberPattern always matches: after a failure, the search would resume inside a string.
func (t translator) wrapNumbers(json string) string {
	return fmt.Sprintf("replaceRegexpAll(concat('[', %s, ',0]'), %s, %s)",
		json, t.Bind(nextNumberPattern), t.Bind(wrapReplacement))
}

// unwrapNumbers returns SQL that replaces each marker object in the JSON of sql with its number.
func (t translator) unwrapNumbers(sql string) string {
	return fmt.Sprintf(`replaceRegexpAll(%s, %s, '\\1')`, sql, t.Bind(wrappedNumberPattern))
}

// extractMember returns SQL for the JSON in json at path, which is the SQL of one or more keys, separated by commas.
func (t translator) extractMember(json, path string) string {
	lossless := t.unwrapNumbers("JSONExtractRaw(" + t.wrapNumbers(json) + ", 1, " + path + ")")
	parsed := fmt.Sprintf("JSONExtractRaw(%s, %s)", json, path)
	// A string is always exact, which saves the search for a lossy number. That search costs more than parsing.
	return fmt.Sprintf(`if(NOT startsWith(%s, '"') AND %s, %s, %[1]s)`, parsed, t.buildHasLossyNumberSQL(json), lossless)
}

// splitJSONArray returns SQL for an array of the JSON of each item of json. It is empty unless json is an array.
func (t translator) splitJSONArray(json string) string {
	lossless := "arrayMap(z -> " + t.unwrapNumbers("z") + ", JSONExtractArrayRaw(" + t.wrapNumbers(json) + ", 1))"
	return fmt.Sprintf("if(%s, %s, JSONExtractArrayRaw(%s))", t.buildHasLossyNumberSQL(json), lossless, json)
}

// buildIsJSONNumberSQL returns SQL for whether json is a number.
func buildIsJSONNumberSQL(json string) string {
	return "match(" + json + ", '^[0-9-]')"
}

// stringToNumber returns SQL for str as a decimal, or NULL unless it matches numberPattern and is in range.
func (t translator) stringToNumber(str string) string {
	return castToDecimal(fmt.Sprintf("if(match(%s, %s), %[1]s, '')", str, t.Bind(numberPattern)))
}

// jsonToNumber returns SQL for json as a decimal, or NULL unless it is a number or a numeric string.
func (t translator) jsonToNumber(json string) string {
	return t.stringToNumber("trimBoth(" + json + `, '"')`)
}

// jsonToString returns SQL for json as a String, or NULL unless it is a string, a number or a boolean.
func (t translator) jsonToString(json string) string {
	// A string without escapes only needs its quotes removed, which is faster than parsing it.
	unquoted := fmt.Sprintf(`if(position(%s, '\\') = 0, substring(%[1]s, 2, -1), JSONExtractString(%[1]s))`, json)
	const format = `multiIf(startsWith(%[1]s, '"'), %[2]s, %[3]s, %[4]s, has(['true', 'false'], %[1]s), %[1]s, NULL)`
	return fmt.Sprintf(format, json, unquoted, buildIsJSONNumberSQL(json), t.normalizeNumber(json))
}

// itemsToStrings returns SQL that converts each of items, an Array(String) of JSON, as jsonToString does. It omits those
// that cannot be converted.
func (t translator) itemsToStrings(items string) string {
	return removeNulls("arrayMap(y -> " + t.jsonToString("y") + ", " + items + ")")
}

// removeNulls returns SQL for an Array(String) of the items of array that are not NULL.
func removeNulls(array string) string {
	return "arrayMap(z -> assumeNotNull(z), arrayFilter(z -> isNotNull(z), " + array + "))"
}

// normalizeNumber returns SQL that writes the JSON number without trailing zeros, a negative zero or an exponent, as
// the Go function normalizeNumber does.
func (t translator) normalizeNumber(number string) string {
	// The alternatives capture what remains of negative zero, of a zero fraction, and of trailing zeros.
	const redundantZerosPattern = `^-(0)(?:\.0+)?$|^(.*)\.0+$|^(.*\..*[1-9])0+$`
	const format = `multiIf(match(%s, '[eE]'), ifNull(toString(%s), %[1]s), ` +
		`endsWith(%[1]s, '0') AND match(%[1]s, '[.-]'), replaceRegexpOne(%[1]s, %[3]s, '\\1\\2\\3'), %[1]s)`
	return fmt.Sprintf(format, number, t.stringToNumber(number), t.Bind(redundantZerosPattern))
}

// castToDecimal returns SQL for the String sql as a decimal, or NULL if it is empty or too large. The String must be
// empty or a well-formed number.
func castToDecimal(sql string) string {
	return "round(toDecimal128OrNull(" + sql + ", 10), 9)"
}

// joinJSONArray returns SQL for a JSON array of items, an Array(String) of JSON in which an empty item becomes null.
func joinJSONArray(items string) string {
	return "concat('[', arrayStringConcat(arrayMap(z -> if(z = '', 'null', z), " + items + "), ','), ']')"
}

// translateItems returns SQL for an Array(String) of the JSON of each item of list.
func (t translator) translateItems(list *Node) string {
	switch list.Op {
	case OpMakeList:
		return "CAST([" + t.translateArgs(list.Args) + "] AS Array(String))"
	case OpMap:
		body := t.translateNode(list.Args[1])
		return fmt.Sprintf("arrayMap(item%s -> %s, %s)", list.Value, body, t.translateItems(list.Args[0]))
	}
	if column, isPromoted := t.findFieldColumn(list); isPromoted {
		return t.splitJSONArray(column)
	}
	return letX(t.translateNode(list), t.splitJSONArray("x"))
}

// searchableKeyRegexp matches a key that, in quotes and followed by a colon, can occur in JSON only as a key.
var searchableKeyRegexp = regexp.MustCompile(`^[\pL\pN_$][^"\\]*$`)

// translateField translates an OpField. It reads a whole chain of fields, such as a.b.c, in one pass over the JSON.
func (t translator) translateField(n *Node) string {
	root, keys := n.splitFieldChain()
	placeholders := make([]string, len(keys))
	for i, key := range keys {
		placeholders[i] = t.Bind(key)
	}
	path := strings.Join(placeholders, ", ")
	json := t.translateNode(root)
	// The document is always bound to x. Outside a lambda, ClickHouse evaluates every branch of an expression that is in
	// both the WHERE clause and the SELECT list.
	parsed := t.extractMember("x", path)
	isUnsearchable := func(key string) bool { return !searchableKeyRegexp.MatchString(key) }
	if root.Op != OpVariable || slices.ContainsFunc(keys, isUnsearchable) {
		return letX(json, parsed)
	}

	// Most documents have no escape. A substring search for a key is then exact, and far faster than parsing.
	bindQuotedKey := func(key string) string { return t.Bind(`"` + key + `":`) }
	if len(keys) == 1 {
		// A key that precedes every nested object is at the top level.
		const format = `if(position(x, '\\') = 0 AND (position(x, '{', 2) = 0 OR position(x, %s) < position(x, '{', 2)), ` +
			`simpleJSONExtractRaw(x, %s), %s)`
		return letX(json, fmt.Sprintf(format, bindQuotedKey(keys[0]), path, parsed))
	}
	// A document that lacks one of the keys is replaced by an empty one, which costs nothing to parse.
	var isAbsent []string
	for _, key := range keys {
		isAbsent = append(isAbsent, fmt.Sprintf("position(%s, %s) = 0", json, bindQuotedKey(key)))
	}
	const emptyIfAbsent = `if((%s) AND position(%s, '\\') = 0, '', %[2]s)`
	return letX(fmt.Sprintf(emptyIfAbsent, strings.Join(isAbsent, " OR "), json), parsed)
}

// translateIndex translates an OpIndex. Unless the key is a TypeNumber, the container's run-time type decides whether
// the key is an index of a list or a key of an object.
func (t translator) translateIndex(n *Node) string {
	container := n.Args[0]
	key := n.Args[1]
	if key.Type == TypeNumber {
		return indexArray(t.translateItems(container), t.translateNode(key))
	}
	member := letXY("x", t.jsonToString("y"), "if(isNull(y), '', "+t.extractMember("x", "ifNull(y, '')")+")")
	containerJSON := t.translateNode(container)
	keyJSON := t.translateNode(convertNode(key, TypeDynamic))
	item := indexArray(t.splitJSONArray("x"), t.jsonToNumber("y"))
	return letXY(containerJSON, keyJSON, "if(startsWith(x, '['), "+item+", "+member+")")
}

// indexArray returns SQL for the element of array at the 0-based index, or for an empty string if there is none.
// ClickHouse's indexes start at 1, and an index that is not a UInt32 is replaced by one that is out of range.
func indexArray(array, index string) string {
	return array + "[ifNull(accurateCastOrNull(toString(" + index + "), 'UInt32'), 4294967295) + 1]"
}

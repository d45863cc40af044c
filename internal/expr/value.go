package expr

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"
)

// valueKind is the run-time type of a value.
type valueKind uint8

const (
	missingKind valueKind = iota
	boolKind
	numberKind
	stringKind
	timeKind
	listKind
	objectKind
)

// value is a result of the Evaluator. The zero value is "missing": the data is absent or cannot be converted. A scalar
// is kept as the string that it was read from, so that no digit is lost and reading it allocates nothing.
type value struct {
	kind      valueKind
	isDecimal bool            // for a numberKind: scalar is known to be in range, with no exponent
	scalar    string          // for a boolKind, numberKind or stringKind
	unixMilli int64           // for a timeKind
	json      *fastjson.Value // for an objectKind, or a listKind from the data
	items     []value         // for a listKind that the expression built
}

func newBoolValue(b bool) value {
	return value{kind: boolKind, scalar: strconv.FormatBool(b)}
}

func newIntValue(n int) value {
	return newDecimalValue(strconv.Itoa(n))
}

// newDecimalValue returns the number with the given digits, which must be in range and have no exponent.
func newDecimalValue(digits string) value {
	return value{kind: numberKind, isDecimal: true, scalar: digits}
}

// parseNumberValue returns the number in source, rounded to fractionDigits, or missing if it is invalid or too large.
func parseNumberValue(source string) value {
	number, ok := parseDecimal(source)
	if !ok {
		return value{}
	}
	return newDecimalValue(number.String())
}

// asNumber converts a number or a numeric string to a number whose isDecimal is set. Anything else is missing.
func (v value) asNumber() value {
	if v.kind != numberKind && v.kind != stringKind {
		return value{}
	}
	if v.isDecimal {
		return v
	}
	if _, ok := parseBillionths(v.scalar); ok {
		return newDecimalValue(v.scalar)
	}
	return parseNumberValue(v.scalar)
}

// asString converts a scalar or a time to a string. A list or an object is missing.
func (v value) asString() value {
	switch v.kind {
	case stringKind, boolKind:
		return value{kind: stringKind, scalar: v.scalar}
	case numberKind:
		return value{kind: stringKind, scalar: normalizeNumber(v.scalar)}
	case timeKind:
		return value{kind: stringKind, scalar: time.UnixMilli(v.unixMilli).UTC().Format("2006-01-02T15:04:05.000Z")}
	default:
		return value{}
	}
}

// convertTo converts v to target, which is TypeNumber, TypeString or TypeDynamic.
func (v value) convertTo(target Type) value {
	switch {
	case target == TypeNumber:
		return v.asNumber()
	case target == TypeString, v.kind == timeKind:
		return v.asString()
	default:
		// A TypeDynamic number is range-checked again when it is used, like a number from the data.
		v.isDecimal = false
		return v
	}
}

// compareValues returns -1, 0 or 1 as a is less than, equal to or greater than b. It compares numbers if either is a
// number, and otherwise strings. ok is false if either value cannot be converted.
func compareValues(a, b value) (order int, ok bool) {
	if a.kind == timeKind && b.kind == timeKind {
		return cmp.Compare(a.unixMilli, b.unixMilli), true
	}
	commonType := TypeString
	compare := strings.Compare
	if a.kind == numberKind || b.kind == numberKind {
		commonType = TypeNumber
		compare = compareDecimals
	}
	a = a.convertTo(commonType)
	b = b.convertTo(commonType)
	if a.kind == missingKind || b.kind == missingKind {
		return 0, false
	}
	return compare(a.scalar, b.scalar), true
}

// length returns the number of items in v, or 0 if v is not a list.
func (v value) length() int {
	// At most one of the two is nonempty, and GetArray returns nil for a nil or non-array value.
	return len(v.items) + len(v.json.GetArray())
}

// appendJSON appends v to buffer as JSON. It does not use fastjson's encoder, which writes Go's escapes for control
// characters, and those are not valid JSON.
func (e *Evaluator) appendJSON(buffer []byte, v value) []byte {
	switch v.kind {
	case missingKind:
		return append(buffer, "null"...)
	case stringKind:
		return appendJSONString(buffer, v.scalar)
	case listKind:
		buffer = append(buffer, '[')
		for i := range v.length() {
			buffer = appendComma(buffer, '[')
			buffer = e.appendJSON(buffer, e.getItem(v, i))
		}
		return append(buffer, ']')
	case objectKind:
		buffer = append(buffer, '{')
		v.json.GetObject().Visit(func(key []byte, member *fastjson.Value) {
			buffer = appendComma(buffer, '{')
			buffer = appendJSONString(buffer, string(key))
			buffer = append(buffer, ':')
			buffer = e.appendJSON(buffer, e.decodeJSON(member))
		})
		return append(buffer, '}')
	default:
		return append(buffer, v.asString().scalar...)
	}
}

// appendComma appends a comma, unless buffer ends with openingBracket and so is at the first element.
func appendComma(buffer []byte, openingBracket byte) []byte {
	if buffer[len(buffer)-1] == openingBracket {
		return buffer
	}
	return append(buffer, ',')
}

func appendJSONString(buffer []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // marshalling a string cannot fail
	return append(buffer, quoted...)
}

package fileimport

import (
	"bytes"
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/base/canonicaljson"
)

// column holds statistics of all cells in one column of a delimited file, from which it infers whether they are
// numbers, booleans or strings. Inferring each cell's type separately would make 71053 a number and 85123A a string,
// although both are product codes.
type column struct {
	// index is the column's position in a row.
	index int
	// propertyName is empty for a column of user ids or message ids.
	propertyName string
	// jsonKey is propertyName as it starts a JSON member: quoted, and followed by a colon.
	jsonKey []byte

	// valueCount counts the cells that are not placeholders for a missing value, such as N/A. The other counts are
	// subsets of it.
	valueCount   int
	numberCount  int
	booleanCount int
	// codeCount counts the cells that start with a digit but are not numbers, such as 007, 85123A or 2.0.1.
	codeCount int

	// currency is the last currency symbol seen, or 0.
	currency           rune
	hasMixedCurrencies bool

	// The first number that is valid only with a decimal point, only with a decimal comma, and with both but with
	// different values (1.234).
	pointSample, commaSample, ambiguousSample cellSample
}

// observeCell adds cell to the column's counts and samples.
func (c *column) observeCell(cell cellSample) {
	switch {
	case isPlainInteger(cell.value):
		c.numberCount++
	case isPlaceholder(cell.value):
		return
	case isBoolean(cell.value):
		c.booleanCount++
	default:
		c.observePossibleNumber(cell)
	}
	c.valueCount++
}

// observePossibleNumber parses cell with each decimal mark, and records with which of them it is a number.
func (c *column) observePossibleNumber(cell cellSample) {
	var buffers [2][32]byte
	withPoint, isValidWithPoint := appendNumber(buffers[0][:0], cell.value, '.')
	withComma, isValidWithComma := appendNumber(buffers[1][:0], cell.value, ',')
	switch {
	case !isValidWithPoint && !isValidWithComma:
		if isDigit(cell.value[0]) {
			c.codeCount++
		}
		return
	case !isValidWithComma:
		c.pointSample.setIfUnset(cell)
	case !isValidWithPoint:
		c.commaSample.setIfUnset(cell)
	case !bytes.Equal(withPoint, withComma):
		c.ambiguousSample.setIfUnset(cell)
	}
	c.numberCount++

	_, _, currency := stripSignAndCurrency(cell.value)
	if currency == 0 {
		return
	}
	if c.currency != 0 && c.currency != currency {
		c.hasMixedCurrencies = true
	}
	c.currency = currency
}

// isNumeric reports whether the column holds numbers. Normally every value must be one. A majority is enough if the
// column is a property, its numbers have decimal marks, and at most 1% of its values are codes (see codeCount).
// Otherwise a few words would turn a column of amounts into strings, which cannot be summed. A column with several
// currencies is never numeric.
func (c *column) isNumeric() bool {
	if c.numberCount == 0 || c.hasMixedCurrencies {
		return false
	}
	if c.numberCount == c.valueCount {
		return true
	}
	hasDecimalMarks := c.pointSample.isSet() || c.commaSample.isSet() || c.ambiguousSample.isSet()
	holdsAmounts := c.propertyName != "" && hasDecimalMarks && c.codeCount*100 <= c.valueCount
	return holdsAmounts && c.numberCount*2 > c.valueCount
}

// appendMember appends cell, with the column's type, as a member of the unclosed JSON object at the end of out. It
// appends nothing for an empty cell, or for a missing-value placeholder in a numeric or boolean column.
func (c *column) appendMember(out []byte, cell string, decimalMark byte) []byte {
	isNumericColumn := c.isNumeric()
	isBooleanColumn := c.booleanCount > 0 && c.booleanCount == c.valueCount
	if cell == "" || ((isNumericColumn || isBooleanColumn) && isPlaceholder(cell)) {
		return out
	}
	if isFirstMember := out[len(out)-1] == '{'; !isFirstMember {
		out = append(out, ',')
	}
	out = append(out, c.jsonKey...)
	if isBooleanColumn && isBoolean(cell) {
		return append(out, strings.ToLower(cell)...)
	}
	if isNumericColumn {
		if withNumber, ok := appendNumber(out, cell, decimalMark); ok {
			return withNumber
		}
	}
	return canonicaljson.AppendString(out, cell)
}

// isBoolean reports whether cell is "true" or "false", ignoring ASCII case.
func isBoolean(cell string) bool {
	return (len(cell) == len("true") && strings.EqualFold(cell, "true")) ||
		(len(cell) == len("false") && strings.EqualFold(cell, "false"))
}

// inferDecimalMark returns the file's decimal mark: the one that override (the value of --decimal) names, or else the
// one that the numeric columns use. It fails if they use both, or if no number decides between them. If no number has a
// decimal mark, it returns a point.
func inferDecimalMark(override string, columns []*column) (byte, error) {
	switch override {
	case "point", ".":
		return '.', nil
	case "comma", ",":
		return ',', nil
	}
	var point, comma, ambiguous cellSample
	for _, c := range columns {
		if c.isNumeric() {
			point.setIfUnset(c.pointSample)
			comma.setIfUnset(c.commaSample)
			ambiguous.setIfUnset(c.ambiguousSample)
		}
	}
	const advice = "pass --decimal point or --decimal comma"
	switch {
	case point.isSet() && comma.isSet():
		return 0, fmt.Errorf("%s has a decimal point, but %s has a decimal comma; %s, and the other kind stays text",
			point, comma, advice)
	case comma.isSet():
		return ',', nil
	case ambiguous.isSet() && !point.isSet():
		return 0, fmt.Errorf("%s could have decimals or thousands, and no other number tells which; %s",
			ambiguous, advice)
	}
	return '.', nil
}

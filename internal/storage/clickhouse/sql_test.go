package clickhouse

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestQuote_EscapesDelimitersAndBackslashes(t *testing.T) {
	assert.Equal(t, "literal", QuoteLiteral(`it's a \`), `'it\'s a \\'`)
	assert.Equal(t, "identifier", QuoteIdentifier("a.b`c"), "`a.b\\`c`")
	assert.Equal(t, "qualified name", QuoteQualifiedName("shop.order lines"), "`shop`.`order lines`")
}

func TestUnpackArray_RestoresTrailingZeros(t *testing.T) {
	assert.DeepEqual(t, "values", UnpackArray[uint16]([]byte{1, 2, 3}, 3), []uint16{0x0201, 3, 0})
}

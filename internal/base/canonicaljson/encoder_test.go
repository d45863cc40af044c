package canonicaljson

import (
	"fmt"
	"strings"
	"testing"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/test/assert"
)

// AppendValue appends compact JSON that keeps each number's digits and the last value of a duplicate key.
func TestEncoder_AppendValue(t *testing.T) {
	var members strings.Builder
	for i := range 40 {
		fmt.Fprintf(&members, `,"k%d":0`, i)
	}
	tests := []struct {
		name     string
		encoder  Encoder
		input    string
		expected string
	}{
		{name: "whitespace", input: ` { "a" : [ 1 , true , null ] } `, expected: `{"a":[1,true,null]}`},
		{name: "digits", input: `[1.50,1e400,9007199254740993]`, expected: `[1.50,1e400,9007199254740993]`},
		{name: "escapes", input: `"\u00e9\/<\"\\\u000a\u0001"`, expected: `"é/<\"\\\n\u0001"`},
		{name: "duplicate keys", input: `{"a":1,"b":{"c":1,"c":2},"\u0061":3}`, expected: `{"a":3,"b":{"c":2}}`},
		{
			name:     "duplicate key in a large object",
			input:    `{"a":1` + members.String() + `,"a":2}`,
			expected: `{"a":2` + members.String() + `}`,
		},
		{name: "invalid numbers", input: `[NaN,007]`, expected: `[null,null]`},
		{
			name:     "quoted invalid numbers",
			encoder:  Encoder{QuoteInvalidNumbers: true},
			input:    `[NaN,007]`,
			expected: `["NaN","007"]`,
		},
		{
			name:     "omitted keys",
			encoder:  Encoder{OmitKey: func(key string) bool { return key == "ip" }},
			input:    `{"ip":1,"a":[{"b":2,"ip":3}]}`,
			expected: `{"a":[{"b":2}]}`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := test.encoder.AppendValue([]byte("prefix "), fastjson.MustParse(test.input))
			assert.Equal(t, "JSON", string(actual), "prefix "+test.expected)
		})
	}
}

// An Object is encoded with its merges and edits applied, and the encoder records its depth and member count.
func TestEncoder_EditedObject(t *testing.T) {
	var object, nested Object
	object.Load(fastjson.MustParse(`{"a":1,"b":2}`), nil, fastjson.MustParse(`{"a":3}`))
	nested.Load(fastjson.MustParse(`{"list":[]}`))
	object.Set("c", object.Remove("b"))
	object.SetDefault("a", fastjson.MustParse("4"))
	object.SetDefault("d", fastjson.MustParse("null"))
	object.SetOverride("e", &nested)

	var encoder Encoder
	assert.Equal(t, "JSON", string(encoder.AppendObject(nil, object)), `{"a":3,"c":2,"e":{"list":[]}}`)
	assert.Equal(t, "MaxDepth", encoder.MaxDepth, 3)
	assert.Equal(t, "MaxMemberCount", encoder.MaxMemberCount, 3)
}

// Only a control character, a quote or a backslash needs escaping, at any index in the string.
func TestNeedsEscaping_EveryByteAtEveryIndex(t *testing.T) {
	for c := range 256 {
		for index := range 17 {
			value := []byte(strings.Repeat("a", 17))
			value[index] = byte(c)
			expected := c < ' ' || c == '"' || c == '\\'
			assert.Equal(t, fmt.Sprintf("needsEscaping(%q)", value), needsEscaping(string(value)), expected)
		}
	}
}

package expr_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// stepScope is the scope of a rule that has one repeated step, named views.
var stepScope = expr.Scope{Variables: map[string]expr.Type{"views": expr.TypeList}, AllowStepAggregates: true}

// goldenCases cover every Type and input kind, and every Op that the language can express.
var goldenCases = []struct {
	name           string
	source         string
	scope          expr.Scope
	expectedString string
	expectedJSON   string
}{
	{
		name:   "literals and lists",
		source: `[true, 1.50, 'a"é'][0]`,
		scope:  expr.EventScope,
		expectedString: `(index any value "" 2)(list a list "" 3)(convert any value "" 1)` +
			`(literal true or false "true" 0)(convert any value "" 1)(literal a number "1.5" 0)` +
			`(convert any value "" 1)(literal text "a\"é" 0)(literal a number "0" 0)`,
		expectedJSON: `["index","any","",["list","list","",["convert","any","",["literal","bool","true"]],` +
			`["convert","any","",["literal","number","1.5"]],["convert","any","",["literal","text",` +
			`"a\"é"]]],["literal","number","0"]]`,
	},
	{
		name:   "logic",
		source: `trusted && (has(page) || !trusted)`,
		scope:  expr.EventScope,
		expectedString: `(and true or false "" 2)(variable true or false "trusted" 0)(or true or false "" 2)` +
			`(has true or false "" 1)(variable text "page" 0)(not true or false "" 1)` +
			`(variable true or false "trusted" 0)`,
		expectedJSON: `["and","bool","",["variable","bool","trusted"],["or","bool","",["has","bool","",` +
			`["variable","text","page"]],["not","bool","",["variable","bool","trusted"]]]]`,
	},
	{
		name:   "conditional",
		source: `trusted ? 1 : 2`,
		scope:  expr.EventScope,
		expectedString: `(if a number "" 3)(variable true or false "trusted" 0)(literal a number "1" 0)` +
			`(literal a number "2" 0)`,
		expectedJSON: `["if","number","",["variable","bool","trusted"],["literal","number","1"],["literal",` +
			`"number","2"]]`,
	},
	{
		name:   "greater than is a reversed less than",
		source: `properties.price > 5`,
		scope:  expr.EventScope,
		expectedString: `(< true or false "" 2)(literal a number "5" 0)(convert a number "" 1)` +
			`(field any value "price" 1)(variable any value "properties" 0)`,
		expectedJSON: `["\u003c","bool","",["literal","number","5"],["convert","number","",["field","any",` +
			`"price",["variable","any","properties"]]]]`,
	},
	{
		name:           "time in Unix milliseconds",
		source:         `timestamp <= '2025-04-25'`,
		scope:          expr.EventScope,
		expectedString: `(<= true or false "" 2)(variable a time "timestamp" 0)(literal a time "1745539200000" 0)`,
		expectedJSON:   `["\u003c=","bool","",["variable","time","timestamp"],["literal","time","1745539200000"]]`,
	},
	{
		name:           "in a list of literals",
		source:         `event in ['a', 'b']`,
		scope:          expr.EventScope,
		expectedString: `(in true or false "" 3)(variable text "event" 0)(literal text "a" 0)(literal text "b" 0)`,
		expectedJSON:   `["in","bool","",["variable","text","event"],["literal","text","a"],["literal","text","b"]]`,
	},
	{
		name:   "arithmetic",
		source: `-(1 + 2) * 3 / 4`,
		scope:  expr.EventScope,
		expectedString: `(/ a number "" 2)(* a number "" 2)(- a number "" 2)(literal a number "0" 0)` +
			`(+ a number "" 2)(literal a number "1" 0)(literal a number "2" 0)(literal a number "3" 0)` +
			`(literal a number "4" 0)`,
		expectedJSON: `["/","number","",["*","number","",["-","number","",["literal","number","0"],["+","number",` +
			`"",["literal","number","1"],["literal","number","2"]]],["literal","number","3"]],` +
			`["literal","number","4"]]`,
	},
	{
		name:           "startsWith",
		source:         `page.startsWith('a')`,
		scope:          expr.EventScope,
		expectedString: `(startsWith true or false "" 2)(variable text "page" 0)(literal text "a" 0)`,
		expectedJSON:   `["startsWith","bool","",["variable","text","page"],["literal","text","a"]]`,
	},
	{
		name:           "endsWith",
		source:         `page.endsWith('a')`,
		scope:          expr.EventScope,
		expectedString: `(endsWith true or false "" 2)(variable text "page" 0)(literal text "a" 0)`,
		expectedJSON:   `["endsWith","bool","",["variable","text","page"],["literal","text","a"]]`,
	},
	{
		name:           "contains",
		source:         `page.contains('a')`,
		scope:          expr.EventScope,
		expectedString: `(contains true or false "" 2)(variable text "page" 0)(literal text "a" 0)`,
		expectedJSON:   `["contains","bool","",["variable","text","page"],["literal","text","a"]]`,
	},
	{
		name:   "loop variables are numbered by depth",
		source: `properties.exists(a, a.exists(b, b == a))`,
		scope:  expr.EventScope,
		expectedString: `(exists true or false "0" 2)(variable any value "properties" 0)` +
			`(exists true or false "1" 2)(item any value "0" 0)(== true or false "" 2)` +
			`(item any value "1" 0)(item any value "0" 0)`,
		expectedJSON: `["exists","bool","0",["variable","any","properties"],["exists","bool","1",["item","any",` +
			`"0"],["==","bool","",["item","any","1"],["item","any","0"]]]]`,
	},
	{
		name:           "size",
		source:         `size(context)`,
		scope:          expr.EventScope,
		expectedString: `(size a number "" 1)(variable any value "context" 0)`,
		expectedJSON:   `["size","number","",["variable","any","context"]]`,
	},
	{
		name:           "sum and map",
		source:         `sum(views.map(view, view))`,
		scope:          stepScope,
		expectedString: `(sum a number "" 1)(map a list "0" 2)(variable a list "views" 0)(item any value "0" 0)`,
		expectedJSON:   `["sum","number","",["map","list","0",["variable","list","views"],["item","any","0"]]]`,
	},
	{
		name:           "tag",
		source:         `tag('spend')`,
		scope:          expr.PersonScope,
		expectedString: `(read any value "tag \"spend\"" 0)`,
		expectedJSON:   `["read","any","tag \"spend\""]`,
	},
	{
		name:           "segment",
		source:         `segment('buyers')`,
		scope:          expr.PersonScope,
		expectedString: `(read true or false "segment \"buyers\"" 0)`,
		expectedJSON:   `["read","bool","segment \"buyers\""]`,
	},
	{
		name:           "trait",
		source:         `traits.plan`,
		scope:          expr.PersonScope,
		expectedString: `(read any value "trait \"plan\"" 0)`,
		expectedJSON:   `["read","any","trait \"plan\""]`,
	},
	{
		name:           "count of all time",
		source:         `count('Paid')`,
		scope:          expr.PersonScope,
		expectedString: `(read a number "count \"Paid\"" 0)`,
		expectedJSON:   `["read","number","count \"Paid\""]`,
	},
	{
		name:           "count with a look-back and a condition",
		source:         `count('Paid', '30d', trusted)`,
		scope:          expr.PersonScope,
		expectedString: `(read a number "count \"Paid\" last 30d where (variable true or false \"trusted\" 0)" 0)`,
		expectedJSON:   `["read","number","count \"Paid\" last 30d where (variable true or false \"trusted\" 0)"]`,
	},
	{
		name:           "did with a look-back in hours",
		source:         `did('Paid', '12h')`,
		scope:          expr.PersonScope,
		expectedString: `(< true or false "" 2)(literal a number "0" 0)(read a number "count \"Paid\" last 12h" 0)`,
		expectedJSON:   `["\u003c","bool","",["literal","number","0"],["read","number","count \"Paid\" last 12h"]]`,
	},
}

// Node.String is hashed into stored aggregate keys and definition versions, so a change invalidates stored builds.
// The JSON is evaluated by SDK bundles that browsers have cached, so a change breaks those clients.
func TestNode_GoldenEncodings(t *testing.T) {
	for _, test := range goldenCases {
		t.Run(test.name, func(t *testing.T) {
			node, err := expr.CompileValue(test.source, test.scope)
			assert.NoError(t, err)
			assertEncodings(t, node, test.expectedString, test.expectedJSON)
		})
	}
}

// The two encodings of a regular expression match must not change between versions.
func TestNode_GoldenRegexpMatch(t *testing.T) {
	page := &expr.Node{Op: expr.OpVariable, Type: expr.TypeString, Value: "page"}
	node := expr.NewRegexpMatch(page, regexp.MustCompile(`^a.*$`))
	assertEncodings(t, node,
		`(matches true or false "" 2)(variable text "page" 0)(literal text "^a.*$" 0)`,
		`["matches","bool","",["variable","text","page"],["literal","text","^a.*$"]]`)
}

// assertEncodings checks node.String and the JSON of node.ToSDKTree.
func assertEncodings(t *testing.T, node *expr.Node, expectedString, expectedJSON string) {
	t.Helper()
	assert.Equal(t, "string", node.String(), expectedString)
	actualJSON, err := json.Marshal(node.ToSDKTree())
	assert.NoError(t, err)
	assert.Equal(t, "SDK JSON", string(actualJSON), expectedJSON)
}

// The names and the values of the columns of promoted fields are stored in the table events.
func TestGolden_FieldColumn(t *testing.T) {
	field := expr.Field{Variable: "context", Path: []string{"os", "é"}}
	assert.Equal(t, "column name", field.ColumnName(), "field_180beaeacb7ac085")
	assert.Equal(t, "number column name", field.NumberColumnName(), "field_180beaeacb7ac085_number")
	for value, expected := range map[string]string{
		`null`:                 "",
		`""`:                   "=",
		`"a\"b"`:               `=a"b`,
		`5.50`:                 "=5.5",
		`18446744073709551616`: "=18446744073709551616",
		`true`:                 "=true",
		`[1,"a",{"b":null}]`:   `[1,"a",{"b":null}]`,
		`{"a":1}`:              "{}",
	} {
		document := fastjson.MustParse(`{"os":{"é":` + value + `}}`)
		assert.Equal(t, value, string(field.AppendColumnValue(nil, document)), expected)
	}
}

package expr_test

import (
	"errors"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// Each invalid expression returns an *expr.Error whose message has the position and the problem.
func TestCompileCondition_Errors(t *testing.T) {
	person := expr.PersonScope
	event := expr.EventScope
	tests := []struct {
		scope          expr.Scope
		source         string
		expectedPrefix string
	}{
		{person, " \n", `column 1: the expression is empty; if it starts with "!", quote it`},
		{person, "tga('a') > 1", `column 1: unknown function "tga"; did you mean "tag"?`},
		{
			person, "did('é')\n  && segmnet ('a')",
			`line 2, column 6: unknown function "segmnet"; did you mean "segment"?`,
		},
		{event, "event.startswith('a')", `column 7: unknown function "startswith"; did you mean "startsWith"?`},
		{event, "len(event) > 1", `column 1: unknown function "len"; did you mean "size"?`},
		{
			event, "event.matches('a')",
			`column 7: unknown function "matches"; the functions are contains, endsWith, exists, has, map, size,`,
		},
		{event, "'日本' == propertes.a", `column 9: unknown name "propertes"; did you mean "properties"?`},
		{event, "Quantity > 0", `column 1: unknown name "Quantity"; write properties.Quantity for a property`},
		{event, "trusted == True", `column 12: unknown name "True"; did you mean "true"?`},
		{person, "spend > 0", `column 1: unknown name "spend"; write tag('spend') for a tag`},
		{person, "trait.plan == 'pro'", `column 1: unknown name "trait"; did you mean "traits"?`},
		{person, "has(traits)", "column 5: name one trait"},
		{
			person, "properties.total > 5",
			"column 1: properties is about an event, but this expression is about a person; use it inside did",
		},
		{event, "tag('a') == 1", "column 1: tag is about a person, but this expression is about an event"},
		{person, "did('a', traits.b == 1)", "column 10: traits is about a person"},
		{person, "tag('a').exists(v, did('b', properties.c == v))", `column 45: unknown name "v"`},

		{event, "event = 'a'", "column 7: write == to compare"},
		{event, "event === 'a'", "column 9: write == to compare"},
		{event, "event <> 'a'", "column 7: write != for <>"},
		{event, "properties.a => 1", "column 14: write <= or >="},
		{event, "trusted and trusted", `column 9: write && for "and"`},
		{event, "trusted & trusted", `column 9: write && for "and"`},
		{event, "(trusted OR trusted)", `column 10: write || for "or"`},
		{event, "trusted && not trusted", `column 12: write ! for "not"`},
		{person, "not segment('a')", `column 1: write ! for "not"`},
		{event, "not (trusted)", `column 1: write ! for "not"`},
		{event, "event not in ['a']", `column 7: write !(a in b)`},
		{event, "event in ('a', 'b')", `column 14: unexpected ","; write a list in square brackets`},
		{event, "event in ('a')", `column 11: this is text, not a list`},
		{event, "event == ‘a’", "column 10: write straight quotes"},
		{event, "event == 'a", "column 10: this quote is never closed"},
		{event, "(event == 'a'", "column 14: the expression ends too soon"},
		{event, "trusted &&\n", "line 2, column 1: the expression ends too soon"},
		{event, "trusted)", `column 8: unexpected ")"`},
		{
			event, "properties.Unit Price > 1",
			`column 17: unexpected "Price"; a key that is not a plain word goes in brackets`,
		},
		{event, "properties.größe > 1", `column 14: unexpected "öße"; a key that is not a plain word goes in brackets`},
		{
			event, "properties.unit-price > 1",
			`column 17: unknown name "price"; a key that is not a plain word goes in brackets`,
		},
		{event, "properties.a == null", "column 17: null counts as missing, and equals nothing; write has(...)"},
		{event, "properties.a % 2 == 0", "column 14: there is no % operator"},
		{event, "properties.a == {'b': 1}", "column 17: objects cannot be written here"},
		{event, "properties.a == 0x10", "column 17: write a decimal number"},
		{event, "properties.a == 1e28", "column 17: write a decimal number with at most 28 digits"},

		{person, "count('a')", "column 1: this is a number, but a condition must be true or false"},
		{event, "trusted && event", "column 12: this is text, but a condition must be true or false"},
		{event, "!event == 'a'", "column 2: this is text, but a condition must be true or false"},
		{person, "count('a') > 'many'", `column 12: a number is needed here, and "many" is not one`},
		{person, "did('a') == 1", "column 10: true or false cannot be compared with a number"},
		{event, "1 < properties.a < 5", "column 18: true and false have no order; for a range"},
		{event, "properties.a == ['b']", "column 14: a list cannot be compared"},
		{event, "event.name == 'a'", "column 6: this is text, which has no fields"},
		{event, "timestamp > '25/04/2025'", "column 11: a time can only be compared with a quoted date or time"},
		{event, "timestamp > properties.due", "column 11: a time can only be compared with a quoted date or time"},
		{event, "timestamp < '9999-12-31'", `column 11: "9999-12-31" is outside the years 1900 to 2299`},
		{
			event, "startsWith(event, 'a')",
			"column 1: startsWith is written like this: properties.path.startsWith('/item/')",
		},
		{event, "properties.a.exists(1, true)", "column 21: exists is written like this"},
		{person, "did()", "column 1: did is written like this"},
		{person, "tag(spend) > 1", "column 5: tag needs a name in quotes"},
		{person, "did('a', 30d)", "column 12: quote a length of time, as in '30d'"},
		{person, "did('a', 30)", "column 10: a look-back in quotes is needed here"},
		{person, "did('a', '99999999999d')", `column 10: "99999999999d" is too long`},

		{
			event, strings.Repeat(" ", expr.MaxLength) + "true",
			"column 1: the expression has 8196 characters, and the maximum is 8192",
		},
		{
			event, strings.Repeat("(", 4000) + "true" + strings.Repeat(")", 4000),
			"column 1: the expression nests more than 32 deep",
		},
		{event, "properties" + strings.Repeat(".a", 40), "column 25: the expression nests more than 32 deep"},
		{event, strings.Repeat("context.map(v, ", 4) + "v))))", "column 58: exists and map nest more than 3 deep"},
		{
			event, strings.Repeat("trusted||", 300) + "trusted",
			"column 2692: the expression has more than 300 names and operators",
		},
	}
	for _, test := range tests {
		t.Run(test.expectedPrefix, func(t *testing.T) {
			_, err := expr.CompileCondition(test.source, test.scope)
			if _, ok := errors.AsType[*expr.Error](err); !ok || !strings.HasPrefix(err.Error(), test.expectedPrefix) {
				t.Errorf("%.60q: expected an *Error that starts with %q, got %v", test.source, test.expectedPrefix, err)
			}
		})
	}
}

// Any source must either compile or give an error, and no back end may panic on the result.
func TestCompileValue_MutatedSourceDoesNotPanic(t *testing.T) {
	g := newGenerator(0)
	insertions := strings.Fields(`( ) [ ] . , ' " ? : ! - = é 😀 \ { } // null b'' 1u 99999999999999999999 not in`)
	insertions = append(insertions, "\n", "\r\n", "\x00", "\xff", "")
	for range 2000 {
		source, _ := g.generateValidExpression()
		offset := g.IntN(len(source))
		// Replace up to three bytes at offset with a random insertion.
		source = source[:offset] + g.pickOne(insertions) + source[min(offset+g.IntN(4), len(source)):]
		node, err := expr.CompileValue(source, expr.EventScope)
		if (node == nil) == (err == nil) {
			t.Fatalf("%q: expected either a node or an error, got %v and %v", source, node, err)
		}
		if node != nil {
			new(expr.SQLBuilder).JSONSQL(node, nil)
			g.generateSubject().newEvaluator().EvalJSON(node)
		}
	}
}

func TestNode_InputsOmitsEquivalentInputs(t *testing.T) {
	node := mustCompile(t, `tag('a') > 1 && has(tag("a")) && segment('a') && traits.a == traits['a'] && did('a')
		&& did('a', '1h') && count('a', '60m') > 2 && did('a', properties.b.exists(p, p > 1.0))
		&& did('a', properties['b'].exists(q, 1 < q)) && did('a', properties.b.exists(p, p > 2))`, expr.PersonScope)
	var actual []string
	for _, input := range node.Inputs() {
		actual = append(actual, formatInputName(input))
	}
	expected := []string{"tag a", "segment a", "trait a", "count a", "count a 1h", "count a", "count a"}
	assert.DeepEqual(t, "inputs", actual, expected)
}

func TestNode_ReferencesAreInSourceOrder(t *testing.T) {
	node := mustCompile(t, "tag('é') > tag('b') &&\n!segment('c') && did('d')", expr.PersonScope)
	assert.DeepEqual(t, "references", node.References(), []expr.Reference{
		{Kind: expr.InputTag, Name: "é", Position: expr.Position{Line: 1, Column: 5}},
		{Kind: expr.InputTag, Name: "b", Position: expr.Position{Line: 1, Column: 16}},
		{Kind: expr.InputSegment, Name: "c", Position: expr.Position{Line: 2, Column: 10}},
	})
}

// A variable whose name contains a dot can be evaluated, and is suggested for a misspelling.
func TestScope_DottedVariableNames(t *testing.T) {
	scope := expr.Scope{Variables: map[string]expr.Type{
		"timestamp":       expr.TypeTime,
		"cart.timestamp":  expr.TypeTime,
		"cart.properties": expr.TypeDynamic,
		"response":        expr.TypeDynamic,
	}}
	evaluator := subject{Variables: map[string]string{
		"timestamp":       "2000",
		"cart.timestamp":  "1000",
		"cart.properties": `{"sku":"a"}`,
		"response":        `{"data":{"sku":"a"}}`,
	}}.newEvaluator()
	node := mustCompile(t, "timestamp > cart.timestamp && response.data.sku == cart.properties.sku", scope)
	assert.Equal(t, "condition", evaluator.EvalCondition(node), true)

	_, err := expr.CompileValue("cart.propertes.sku", scope)
	assert.Contains(t, err, `did you mean "cart.properties"?`)
}

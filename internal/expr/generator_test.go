package expr_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"footfall.dev/footfall/internal/expr"
)

// This file generates random expressions and data, for the tests that compare the back ends with each other.

var seed = flag.Uint64("seed", 1, "seed of the random expressions and data")

// The samples favor edge cases: precision limits, escapes, and strings that resemble numbers or JSON.
var (
	sampleKeys    = []string{"a", "b", "c", "0", "Unit Price", `x"a`, "é/", ",", ""}
	sampleNumbers = strings.Fields(`0 -0 -0.0 1 2 5 5.0 -5 10 100 123 0.1 0.7 0.80 1.5e3 1E+2 5e-1 1e-7 0.0000001
		0.000000001 0.0000000005 -0.0000000004 0.7999999999999999 999999999.999999999 2147483647 4294967296
		9007199254740993 18446744073709551616 -9223372036854775809 123456789012.123456789 1e27 1e28 0.01e29 0e99 1e999
		1e-999 1e-9999 9999999999999999999999999999 9999999999999999999999999999.9999999995
		340282366920938463463374607431768211455`)
	sampleStrings = []string{
		"", "a", "b", "ab", "A", "true", "false", "null", "5", "5.0", "00123", "123", " 5", "5\n", "+5", ".5", "5.",
		"-", "1e", "0x10", "NaN", `"5"`, `"a":1`, "{", "[1]", `\`, "'", "a\x00b", "\t", "é", "日本😀", "/</", "\u2028",
		"%", ":12345678901234567890",
	}
)

// grammar has the productions of each nonterminal, which is written <name>. Those in leaves end the recursion.
var grammar = map[string]struct{ leaves, productions []string }{
	"bool": {
		leaves: []string{"<flag>", "<flag>", "true", "false"},
		productions: []string{
			"(<any> <compare> <any>)", "(<data> <compare> <data>)", "(<data> <compare> <number>)",
			"(<data> <compare> <string>)", "(<data> == <bool>)", "(<bool> && <bool>)", "(<bool> || <data> || <bool>)",
			"(!<bool>)", "has(<any>)", "(<any> in <list>)", "(<any> in [<digits>, <digits>])",
			"(<any> in [<quoted>, <quoted>, <quoted>])", "<data>.<search>(<string>)", "<string>.<search>(<any>)",
			"<list>.exists(v, v <compare> <any>)", "<list>.exists(v, <list>.exists(w, w <compare> v.a) || v[<key>])",
		},
	},
	"number": {
		leaves: []string{"<digits>", "<amount>"},
		productions: []string{
			"(<data> <operator> <data>)", "(<number> <operator> <data>)", "(<number> <operator> <number>)", "(-<data>)",
			"size(<list>)", "size(<string>)", "(<bool> ? <number> : <number>)",
		},
	},
	"string": {
		leaves:      []string{"<quoted>", "<quoted>", "<name>"},
		productions: []string{"<quoted>", "<name>", "(<bool> ? <string> : <string>)"},
	},
	"list": {
		leaves: []string{"<root>"},
		productions: []string{
			"<data>", "<data>", "[]", "[<any>, <any>]", "<list>.map(v, v.a)", "<list>.map(v, <any>)",
			"<list>.map(v, v * <number>)",
		},
	},
	"data": {
		leaves: []string{"<root>"},
		productions: []string{
			"<root>", "<root>", "<root>", "<data>[<key>]", "<data>.a", "<list>[0]", "<list>[1]", "<list>[<number>]",
			"<data>[<data>]", "(<bool> ? <any> : <any>)",
		},
	},
	"any": {
		leaves:      []string{"<root>", "<digits>", "<quoted>"},
		productions: []string{"<bool>", "<number>", "<string>", "<list>", "<data>", "<data>", "<other>"},
	},
	"compare":  {leaves: []string{"==", "!=", "<", "<=", ">", ">="}},
	"operator": {leaves: []string{"+", "-", "*", "/"}},
	"search":   {leaves: []string{"startsWith", "endsWith", "contains"}},
}

// These productions depend on the scope of the expression.
var (
	eventProductions = map[string][]string{
		"root":   {"properties.a", "properties.b", "properties.c", "properties[<key>]", "context.a"},
		"flag":   {"trusted", "(timestamp <compare> '2025-04-25T09:30:00.001Z')"},
		"name":   {"event", "page", "source"},
		"amount": {"size(event)"},
		"other":  {"timestamp", "properties"},
	}
	personProductions = map[string][]string{
		"root":   {"tag('a')", "tag('b')", "traits.a"},
		"flag":   {"segment('a')", "did('a')"},
		"name":   {"<quoted>"},
		"amount": {"count('a')"},
		"other":  {"tag('unknown')"},
	}
)

var nonterminalRegexp = regexp.MustCompile(`<[a-z]+>`)

// generator produces random expressions, and random subjects (events and people) to evaluate them on.
type generator struct{ *rand.Rand }

// newGenerator returns a generator that is determined by the -seed flag and stream.
func newGenerator(stream uint64) generator {
	return generator{Rand: rand.New(rand.NewPCG(*seed, stream))}
}

func (g generator) pickOne(choices []string) string {
	return choices[g.IntN(len(choices))]
}

// pickQuoted returns one of choices as a JSON string, which is also a string literal of the language.
func (g generator) pickQuoted(choices []string) string {
	return quoteJSON(g.pickOne(choices))
}

func quoteJSON(s string) string {
	quoted, _ := json.Marshal(s) // marshalling a string cannot fail
	return string(quoted)
}

// expandNonterminal returns source for nonterminal. After depth levels of recursion, it uses only leaves.
func (g generator) expandNonterminal(nonterminal string, scopeProductions map[string][]string, depth int) string {
	rule := grammar[nonterminal]
	var production string
	switch {
	case nonterminal == "digits":
		return g.pickOne(sampleNumbers)
	case nonterminal == "quoted":
		return g.pickQuoted(sampleStrings)
	case nonterminal == "key":
		return g.pickQuoted(sampleKeys)
	case scopeProductions[nonterminal] != nil:
		production = g.pickOne(scopeProductions[nonterminal])
	case depth <= 0 || rule.productions == nil:
		production = g.pickOne(rule.leaves)
	default:
		production = g.pickOne(rule.productions)
	}
	return nonterminalRegexp.ReplaceAllStringFunc(production, func(match string) string {
		return g.expandNonterminal(strings.Trim(match, "<>"), scopeProductions, depth-1)
	})
}

// generateValidExpression generates expressions until one compiles, and returns its source and its tree.
func (g generator) generateValidExpression() (string, *expr.Node) {
	for {
		scope := expr.EventScope
		scopeProductions := eventProductions
		if g.IntN(4) == 0 {
			scope = expr.PersonScope
			scopeProductions = personProductions
		}
		start := g.pickOne([]string{"bool", "bool", "number", "any"})
		source := g.expandNonterminal(start, scopeProductions, 1+g.IntN(4))
		if node, err := expr.CompileValue(source, scope); err == nil {
			return source, node
		}
	}
}

// generateJSON returns a JSON value with at most depth levels of arrays and objects.
func (g generator) generateJSON(depth int) string {
	// Choices 0 to 7 are scalars. Choices 8 to 11 are arrays and objects, and are possible only if depth is positive.
	choice := g.IntN(8 + 4*min(depth, 1))
	switch {
	case choice < 2:
		return g.pickOne(sampleNumbers)
	case choice < 3:
		return fmt.Sprintf("%.*f", g.IntN(12), g.NormFloat64()*1000)
	case choice < 4:
		return fmt.Sprint(g.IntN(3))
	case choice < 6:
		return g.pickQuoted(sampleStrings)
	case choice < 7:
		return g.pickQuoted(sampleNumbers)
	case choice < 8:
		return g.pickOne([]string{"true", "false", "null"})
	case choice < 11:
		items := make([]string, g.IntN(4))
		for i := range items {
			items[i] = g.generateJSON(depth - 1)
		}
		return "[" + strings.Join(items, ",") + "]"
	default:
		return g.generateObject(depth - 1)
	}
}

// generateObject returns a JSON object whose members come from generateJSON(depth). It usually has the keys a, b and c.
func (g generator) generateObject(depth int) string {
	var members []string
	for _, i := range g.Perm(len(sampleKeys)) {
		// The first three sampleKeys are a, b and c.
		if g.IntN(10) < 2 || i < 3 && g.IntN(10) < 8 {
			members = append(members, quoteJSON(sampleKeys[i])+":"+g.generateJSON(depth))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// generateSubject returns a subject that has values for the expressions of both scopes.
func (g generator) generateSubject() subject {
	booleans := []string{"true", "false"}
	return subject{
		Variables: map[string]string{
			"event":      g.pickQuoted(sampleStrings),
			"page":       g.pickQuoted(sampleStrings[:3]),
			"source":     g.pickQuoted(sampleNumbers),
			"trusted":    g.pickOne(booleans),
			"timestamp":  fmt.Sprint(1745573400000 + g.IntN(3)),
			"properties": g.generateObject(g.IntN(3)),
			"context":    g.generateObject(2),
		},
		Inputs: map[string]string{
			"tag a":     g.generateJSON(2),
			"tag b":     g.pickOne([]string{"", g.generateJSON(0)}),
			"trait a":   g.generateJSON(2),
			"segment a": g.pickOne(booleans),
			"count a":   g.pickOne([]string{"0", "1", "5", "18446744073709551615"}),
		},
	}
}

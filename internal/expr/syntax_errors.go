package expr

import (
	"regexp"
	"strings"
)

// syntaxHints lists common mistakes, most of them the syntax of other languages. Each pattern is matched against the
// source from the position of the error, and the first match wins.
var syntaxHints = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{pattern: regexp.MustCompile(`^=[<>]`), hint: "write <= or >=, with the = last"},
	{pattern: regexp.MustCompile(`^=`), hint: "write == to compare, or != for the opposite"},
	{pattern: regexp.MustCompile(`^(?i:and\b|&)`), hint: `write && for "and"`},
	{pattern: regexp.MustCompile(`^(?i:or\b|\|)`), hint: `write || for "or"`},
	{pattern: regexp.MustCompile(`^(?i:not\s+in\b)`), hint: `write !(a in b) for "not in"`},
	{pattern: regexp.MustCompile(`^(?i:not\b)`), hint: negationHint},
	{pattern: regexp.MustCompile(`^(?i:is\b)`), hint: "write == to compare, or has(...) to test for a value"},
	{
		pattern: regexp.MustCompile(`^(?i:like|contains)\b`),
		hint:    "write a.contains('b'), a.startsWith('b') or a.endsWith('b')",
	},
	{pattern: regexp.MustCompile(`^IN\b`), hint: `write "in" in lower case`},
	{pattern: regexp.MustCompile(`^[‘’“”]`), hint: "write straight quotes, ' or \", around text"},
	{pattern: regexp.MustCompile(`^('[^']*|"[^"]*)$`), hint: "this quote is never closed"},
	{pattern: regexp.MustCompile(`^[dhms]\s*[,)]`), hint: "quote a length of time, as in '30d'"},
	{
		pattern: regexp.MustCompile(`^\s*$`),
		hint:    "the expression ends too soon; look for an open bracket or a missing value",
	},
}

const (
	negationHint   = `write ! for "not", and quote the expression in YAML if it starts with one`
	bracketKeyHint = "a key that is not a plain word goes in brackets, as in properties['Unit Price']"
)

var (
	// trailingNotRegexp matches source that ends in the word "not" and white space.
	trailingNotRegexp = regexp.MustCompile(`(?i)(^|[^.\w])not\s+$`)
	// trailingKeyRegexp matches source that ends in a member access, such as "properties.Unit " or "properties.".
	trailingKeyRegexp = regexp.MustCompile(`\.\w+\s*$|\.$`)
	// firstTokenRegexp matches the first word, or else the first character that is not white space.
	firstTokenRegexp = regexp.MustCompile(`^\s*([\pL\pN_]+|\S)`)
)

// reportSyntaxError sets c.err for the error that CEL's parser found at offset. It replaces parserMessage, which refers
// to the rules of CEL's grammar, with a likely fix.
func (c *compiler) reportSyntaxError(offset int, parserMessage string) {
	before := string(c.source[:offset])
	after := string(c.source[offset:])
	switch {
	case strings.Contains(parserMessage, "recursion"):
		c.failAt(0, "%s", tooDeepMessage)
		return
	case !strings.HasPrefix(parserMessage, "Syntax error"):
		c.failAt(offset, "%s", parserMessage)
		return
	case trailingNotRegexp.MatchString(before):
		c.failAt(len([]rune(strings.TrimSpace(before)))-len("not"), "%s", negationHint)
		return
	case strings.HasSuffix(before, "<") && strings.HasPrefix(after, ">"):
		c.failAt(offset-1, "write != for <>")
		return
	}
	for _, candidate := range syntaxHints {
		if candidate.pattern.MatchString(after) {
			c.failAt(offset, "%s", candidate.hint)
			return
		}
	}
	token := strings.TrimSpace(firstTokenRegexp.FindString(after))
	hint := "look for a missing operator, quote or bracket"
	switch {
	case token == "," && strings.Contains(before, " in ("):
		hint = "write a list in square brackets, as in ['a', 'b']"
	case trailingKeyRegexp.MatchString(before) && !strings.ContainsAny(token, `()[],'"`):
		hint = bracketKeyHint
	}
	c.failAt(offset, "unexpected %q; %s", token, hint)
}

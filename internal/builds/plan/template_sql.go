package plan

import (
	"regexp"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/suggest"
)

var (
	// commentOrQuotePattern matches a comment, a string literal or a quoted identifier.
	commentOrQuotePattern = regexp.MustCompile(
		`(?s)(?:--|#[ !])[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`(?:[^`\\\\]|\\\\.)*`")
	// placeholderPattern matches {NAME:TYPE} and {NAME}, and captures the name and the type.
	placeholderPattern    = regexp.MustCompile(`\{\s*([A-Za-z_]\w*)\s*(?::\s*([^{}]*?)\s*)?\}`)
	selectPattern         = regexp.MustCompile(`(?i)^[\s(]*(SELECT|WITH|FROM)\b`)
	settingsClausePattern = regexp.MustCompile(`(?i)\bSETTINGS\s+\w+\s*=`)
)

// maskCommentsAndQuotes replaces each byte of a comment in sql by a space, and each byte of a quoted string or
// identifier by a quote mark. All other bytes keep their offsets.
func maskCommentsAndQuotes(sql string) string {
	return commentOrQuotePattern.ReplaceAllStringFunc(sql, func(match string) string {
		if strings.ContainsAny(match[:1], "-#/") {
			return strings.Repeat(" ", len(match))
		}
		return strings.Repeat("'", len(match))
	})
}

// compileStatement records as validation errors the mistakes in a template's sql that can be found without a server. It
// returns sql without its trailing semicolons and comments, and the types of each parameter's placeholders, by
// parameter name.
//
// It is not a security check. That is left to ClickHouse's parser and read-only mode, when the template runs.
func (c *compiler) compileStatement(sql string, parameters []v1alpha1.Parameter) (string, map[string][]string) {
	const field = "spec.sql"
	masked := strings.TrimRight(maskCommentsAndQuotes(sql), "; \t\r\n")
	switch {
	case !selectPattern.MatchString(masked):
		c.addErrorf(field, "must be a SELECT, since a template only reads")
	case strings.Contains(masked, ";"):
		c.addErrorf(field, "must be one statement, and there is more after a semicolon")
	case settingsClausePattern.MatchString(masked):
		c.addErrorf(field, "may have no SETTINGS clause; time and memory are set in spec.limits")
	}

	parameters = append(slices.Clip(parameters), v1alpha1.Parameter{Name: AsOfParameter, Type: "Date"})
	names := listParameterNames(parameters)
	sqlTypes := map[string][]string{}
	for _, match := range placeholderPattern.FindAllStringSubmatch(masked, -1) {
		placeholder, name, sqlType := match[0], match[1], match[2]
		sqlTypes[name] = append(sqlTypes[name], sqlType)
		index := slices.Index(names, name)
		if index < 0 {
			c.addErrorf(field, "%s is not in spec.parameters%s", placeholder, suggest.FormatHint(name, names))
			continue
		}
		declaredType := parameters[index].Type
		if rules, isKnown := parameterTypes[declaredType]; isKnown && !rules.sqlTypePattern.MatchString(sqlType) {
			c.addErrorf(field, "%s does not fit a parameter of type %s; write {%s:%s}",
				placeholder, declaredType, name, rules.suggestedSQLType)
		}
	}
	// Masking keeps byte offsets, so this cuts from sql exactly what was trimmed from masked.
	return sql[:len(masked)], sqlTypes
}

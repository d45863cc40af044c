package selector

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"footfall.dev/footfall/internal/base/urlescape"
)

// quotedGlobReplacer converts the result of regexp.QuoteMeta on a glob, in which each backslash and asterisk has been
// escaped. In order of precedence, the glob's \* is an asterisk, its \ is a backslash, and its * is a wildcard.
var quotedGlobReplacer = strings.NewReplacer(`\\\*`, `\*`, `\\`, `\\`, `\*`, `.*`)

// globToRegexp returns the unanchored regular expression for glob.
func globToRegexp(glob string) string {
	return quotedGlobReplacer.Replace(regexp.QuoteMeta(glob))
}

// urlGlobToRegexp returns the unanchored regular expression for glob, which describes a part of a URL. A character that
// browsers encode also matches its percent-encoding, in upper or lower case.
func urlGlobToRegexp(glob string) string {
	var pattern strings.Builder
	start := 0
	for i, r := range glob {
		if !urlescape.NeedsEscape(r) {
			continue
		}
		pattern.WriteString(globToRegexp(glob[start:i]))
		_, size := utf8.DecodeRuneInString(glob[i:])
		start = i + size
		escape := urlescape.EscapeRune(r)
		fmt.Fprintf(&pattern, "(?:%s|%s|%s)", regexp.QuoteMeta(glob[i:start]), escape, strings.ToLower(escape))
	}
	return pattern.String() + globToRegexp(glob[start:])
}

// firstStepRegexp matches the first step of an element path, and captures its slashes, its name and its position.
var firstStepRegexp = regexp.MustCompile(`^(//?)([^/\[\]]+)(?:\[(0|[1-9]\d*)\])?`)

// elementPathToRegexp returns the unanchored regular expression for path, which is in a subset of XPath: /name is a
// child, //name is a descendant, * is any name, and [n] is a position. A step without a position matches any.
func elementPathToRegexp(path string) (string, error) {
	var pattern strings.Builder
	remaining := path
	for remaining != "" {
		groups := firstStepRegexp.FindStringSubmatch(remaining)
		if groups == nil {
			return "", fmt.Errorf("cannot read %.40q; write steps such as /div, /* or //button", remaining)
		}
		pattern.WriteString(stepToRegexp(groups[1], groups[2], groups[3]))
		remaining = remaining[len(groups[0]):]
	}
	return pattern.String(), nil
}

// stepToRegexp returns the regular expression for one step of an element path. position may be empty.
func stepToRegexp(slashes, name, position string) string {
	slashesPattern := "/"
	if slashes == "//" {
		slashesPattern = "(?:/.*)?/"
	}
	namePattern := regexp.QuoteMeta(name)
	if name == "*" {
		namePattern = `[^/\[\]]+`
	}
	positionPattern := `\[` + position + `\]`
	if position == "" {
		positionPattern = `(?:\[\d+\])?`
	}
	return slashesPattern + namePattern + positionPattern
}

package enrich

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/ua-parser/uap-go/uaparser"
)

// userAgentRules holds the regular expressions of the ua-parser project, in order of precedence. Trying all of them
// takes milliseconds, so each has a prefilter of literal substrings.
type userAgentRules struct {
	browsers         []parserRule[uaparser.UserAgent]
	operatingSystems []parserRule[uaparser.Os]
	devices          []parserRule[uaparser.Device]
}

// parserRule is one regular expression that extracts a T from a user agent.
type parserRule[T any] struct {
	// requiredLiterals are lowercase substrings. Every match contains at least one of them. If the slice is nil, the
	// rule is always tried.
	requiredLiterals []string
	// match sets result if the regular expression matches userAgent.
	match func(userAgent string, result *T)
}

// loadUserAgentRules compiles the rules on its first call.
var loadUserAgentRules = sync.OnceValues(func() (*userAgentRules, error) {
	parser, err := uaparser.New()
	if err != nil {
		return nil, fmt.Errorf("loading the user agent rules: %w", err)
	}
	rules := &userAgentRules{}
	for _, rule := range parser.UA {
		rules.browsers = append(rules.browsers, newParserRule(rule.Reg, rule.Match))
	}
	for _, rule := range parser.OS {
		rules.operatingSystems = append(rules.operatingSystems, newParserRule(rule.Reg, rule.Match))
	}
	for _, rule := range parser.Device {
		rules.devices = append(rules.devices, newParserRule(rule.Reg, rule.Match))
	}
	return rules, nil
})

// newParserRule returns a rule that calls match, with a prefilter of the literal substrings that pattern requires.
func newParserRule[T any](pattern *regexp.Regexp, match func(string, *T)) parserRule[T] {
	// The pattern has been compiled, so parsing it cannot fail.
	tree, _ := syntax.Parse(pattern.String(), syntax.Perl)
	return parserRule[T]{requiredLiterals: findRequiredLiterals(tree), match: match}
}

// findRequiredLiterals returns a set of lowercase substrings such that every match of pattern contains at least one of
// them. It returns nil if it finds no such set.
func findRequiredLiterals(pattern *syntax.Regexp) []string {
	switch pattern.Op {
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(pattern.Rune))}
	case syntax.OpCapture, syntax.OpPlus:
		return findRequiredLiterals(pattern.Sub[0])
	case syntax.OpConcat:
		// The literals of any part would be correct, so choose the most selective.
		var best []string
		for _, part := range pattern.Sub {
			literals := findRequiredLiterals(part)
			if estimateSelectivity(literals) > estimateSelectivity(best) {
				best = literals
			}
		}
		return best
	case syntax.OpAlternate:
		var union []string
		for _, alternative := range pattern.Sub {
			literals := findRequiredLiterals(alternative)
			if literals == nil {
				return nil
			}
			union = append(union, literals...)
		}
		return union
	default:
		return nil
	}
}

// estimateSelectivity scores a set of literals by how rarely a user agent contains one of them: higher is rarer. A
// literal scores its length plus 1, or just 1 if most user agents contain it. The set gets the score of its lowest
// literal, and an empty set gets 0.
func estimateSelectivity(literals []string) int {
	const commonSubstrings = "mozilla/5.0 (linux; android  build/) applewebkit/537.36 (khtml, like gecko) " +
		"version/ chrome/ mobile safari/"
	minScore := 0
	for i, literal := range literals {
		score := 1 + len(literal)
		if strings.Contains(commonSubstrings, literal) {
			score = 1
		}
		if i == 0 || score < minScore {
			minScore = score
		}
	}
	return minScore
}

// applyFirstMatchingRule tries rules in order, and returns the first result for which getFamily gives a non-empty name.
// lowercase is userAgent in lower case.
func applyFirstMatchingRule[T any](rules []parserRule[T], userAgent, lowercase string, getFamily func(*T) string) T {
	var result T
	for _, rule := range rules {
		if rule.requiredLiterals != nil && !containsAny(lowercase, rule.requiredLiterals) {
			continue
		}
		rule.match(userAgent, &result)
		if getFamily(&result) != "" {
			break
		}
	}
	return result
}

// parseUserAgent returns the browser, the operating system and the device of userAgent. They equal the results of the
// ua-parser library, except that an unknown family is "" instead of "Other".
func (r *userAgentRules) parseUserAgent(userAgent string) (uaparser.UserAgent, uaparser.Os, uaparser.Device) {
	lowercase := strings.ToLower(userAgent)
	browser := applyFirstMatchingRule(r.browsers, userAgent, lowercase,
		func(browser *uaparser.UserAgent) string { return browser.Family })
	system := applyFirstMatchingRule(r.operatingSystems, userAgent, lowercase,
		func(system *uaparser.Os) string { return system.Family })
	device := applyFirstMatchingRule(r.devices, userAgent, lowercase,
		func(device *uaparser.Device) string { return device.Family })
	return browser, system, device
}

// linkedInAppRegexp matches LinkedIn's in-app browser, for which ua-parser has no rule, and captures its version.
var linkedInAppRegexp = regexp.MustCompile(`\[LinkedInApp\](?:/(\d+)(?:\.(\d+))?(?:\.(\d+))?)?`)

// buildContextFields returns those of the context fields browser, os and device that userAgent reveals.
func (r *userAgentRules) buildContextFields(userAgent string) []ContextField {
	browser, system, device := r.parseUserAgent(userAgent)
	if groups := linkedInAppRegexp.FindStringSubmatch(userAgent); groups != nil {
		browser = uaparser.UserAgent{Family: "LinkedIn", Major: groups[1], Minor: groups[2], Patch: groups[3]}
	}
	// The rules give these placeholders when they know only the kind of device.
	if device.Brand == "Spider" || strings.HasPrefix(device.Brand, "Generic") {
		device.Brand = ""
	}
	// Chrome reports every Android model as K.
	if device.Family == "Spider" || device.Model == "K" {
		device.Model = ""
	}
	fields := []ContextField{
		{Key: "browser", JSON: encodeStringObject("name", browser.Family, "version", browser.ToVersionString())},
		{Key: "os", JSON: encodeStringObject("name", system.Family, "version", system.ToVersionString())},
		{Key: "device", JSON: encodeStringObject("manufacturer", device.Brand, "model", device.Model)},
	}
	return slices.DeleteFunc(fields, func(field ContextField) bool { return field.JSON == "" })
}

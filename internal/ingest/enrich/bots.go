package enrich

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// BotDetector decides whether a user agent is a bot's, by the built-in rules and the patterns of one source (a
// TrackingConfig). A nil or zero BotDetector uses only the built-in rules.
type BotDetector struct {
	patterns   []*regexp.Regexp
	exceptions []*regexp.Regexp
	// matchCache is keyed by UserAgent.hash. It is nil if there are no patterns and no exceptions.
	matchCache *lockFreeCache[patternMatch]
}

// patternMatch records which of a BotDetector's lists match a user agent.
type patternMatch struct{ matchesPattern, matchesException bool }

// NewBotDetector returns a detector with custom rules in addition to the built-in ones. A user agent that matches an
// element of patterns is a bot's. One that matches an element of exceptions never is. Both lists hold RE2 expressions,
// which are case-insensitive and unanchored.
func NewBotDetector(patterns, exceptions []string) (*BotDetector, error) {
	if len(patterns) == 0 && len(exceptions) == 0 {
		return &BotDetector{}, nil
	}
	compiledPatterns, patternsErr := compilePatterns(patterns)
	compiledExceptions, exceptionsErr := compilePatterns(exceptions)
	if err := errors.Join(patternsErr, exceptionsErr); err != nil {
		return nil, err
	}
	return &BotDetector{
		patterns:   compiledPatterns,
		exceptions: compiledExceptions,
		matchCache: new(lockFreeCache[patternMatch]),
	}, nil
}

// compilePatterns compiles case-insensitive patterns. It rejects one that matches the empty string, since that would
// match every user agent.
func compilePatterns(patterns []string) ([]*regexp.Regexp, error) {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		expression, err := regexp.Compile("(?i)" + pattern)
		if err != nil {
			return nil, fmt.Errorf("%q is not a regular expression: %w", pattern, err)
		}
		if expression.MatchString("") {
			return nil, fmt.Errorf("%q matches even an empty user agent", pattern)
		}
		compiled = append(compiled, expression)
	}
	return compiled, nil
}

// IsBot reports whether userAgent is a bot's. isFromContext is true if userAgent came from the event's
// context.userAgent, and false if it came from the request's User-Agent header. In the header, a generic HTTP client
// such as curl is not a bot, because it only transported the event.
func (d *BotDetector) IsBot(userAgent *UserAgent, isFromContext bool) bool {
	isBuiltInBot := userAgent.class == classBot || (userAgent.class == classGenericClient && isFromContext)
	if d == nil || d.matchCache == nil {
		return isBuiltInBot
	}
	match, found := d.matchCache.get(userAgent.hash)
	if !found {
		matchesUserAgent := func(pattern *regexp.Regexp) bool { return pattern.MatchString(userAgent.raw) }
		match = patternMatch{
			matchesPattern:   slices.ContainsFunc(d.patterns, matchesUserAgent),
			matchesException: slices.ContainsFunc(d.exceptions, matchesUserAgent),
		}
		d.matchCache.put(userAgent.hash, match)
	}
	return (isBuiltInBot || match.matchesPattern) && !match.matchesException
}

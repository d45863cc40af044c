// Package urlescape lets a pattern that a user wrote, such as /küche/*, match a URL as a browser encodes it: the host
// in Punycode, and the rest percent-encoded. normalizeEscapes in sdk/src/core/url.ts must agree with Normalize.
package urlescape

import (
	"net/url"
	"strings"
)

// NeedsEscape reports whether browsers may percent-encode r in a URL. No delimiter is among those characters, so
// encoding one never changes the meaning of a URL.
func NeedsEscape(r rune) bool {
	switch r {
	case '"', '<', '>', '^', '`', '{', '|', '}':
		return true
	default:
		return r <= ' ' || r > '~'
	}
}

// EscapeRune returns the percent-encoding, in upper case, of a rune for which NeedsEscape is true.
func EscapeRune(r rune) string { return url.PathEscape(string(r)) }

// Normalize returns path with every character encoded for which NeedsEscape is true, and with every escape in upper
// case. It allocates only if path has such a character or a percent sign.
func Normalize(path string) string {
	if !strings.ContainsFunc(path, func(r rune) bool { return r == '%' || NeedsEscape(r) }) {
		return path
	}
	var normalized strings.Builder
	normalized.Grow(len(path))
	// escapeEnd is the index that follows the last escape.
	escapeEnd := 0
	for i, r := range path {
		switch {
		case i < escapeEnd:
		case hasEscapePrefix(path[i:]):
			escapeEnd = i + escapeLength
			normalized.WriteString(strings.ToUpper(path[i:escapeEnd]))
		case NeedsEscape(r):
			normalized.WriteString(EscapeRune(r))
		default:
			normalized.WriteRune(r)
		}
	}
	return normalized.String()
}

const escapeLength = len("%00")

// hasEscapePrefix reports whether input starts with a percent sign and two hexadecimal digits.
func hasEscapePrefix(input string) bool {
	return len(input) >= escapeLength && input[0] == '%' && isHexDigit(input[1]) && isHexDigit(input[2])
}

func isHexDigit(c byte) bool { return strings.IndexByte("0123456789ABCDEFabcdef", c) >= 0 }

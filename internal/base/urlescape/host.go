package urlescape

import (
	"regexp"

	"golang.org/x/net/idna"
)

var (
	// hostPrefixRegexp matches a URL or a host name up to the end of the host and the port.
	hostPrefixRegexp = regexp.MustCompile(`^(?:[^/]*//)?[^/?#]*`)
	// labelRegexp matches one label of a host name, or a part of one that a wildcard delimits.
	labelRegexp = regexp.MustCompile(`[^./:*]+`)
	// internationalRegexp matches a label that is in Punycode or is not ASCII.
	internationalRegexp = regexp.MustCompile(`^xn--|[^[:ascii:]]`)
)

// HostToASCII returns pattern, a host name or a URL that may have asterisks, with its host in Punycode, as browsers
// report it: *.bücher.example becomes *.xn--bcher-kva.example.
func HostToASCII(pattern string) string { return convertLabels(pattern, idna.Lookup.ToASCII) }

// HostToUnicode returns pattern, a host name or a URL that may have asterisks, with its host's Punycode decoded.
func HostToUnicode(pattern string) string { return convertLabels(pattern, idna.Lookup.ToUnicode) }

// convertLabels applies convert to each internationalized label of the host in pattern. It keeps an invalid label.
func convertLabels(pattern string, convert func(label string) (string, error)) string {
	hostPrefix := hostPrefixRegexp.FindString(pattern)
	convertLabel := func(label string) string {
		if !internationalRegexp.MatchString(label) {
			return label
		}
		converted, err := convert(label)
		if err != nil {
			return label
		}
		return converted
	}
	return labelRegexp.ReplaceAllStringFunc(hostPrefix, convertLabel) + pattern[len(hostPrefix):]
}

package enrich

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Page holds the context fields that derive from a page's URL and its referrer. A field that is unknown is empty.
type Page struct {
	// Path is the URL's path. It keeps percent escapes, as a browser's location.pathname does.
	Path string
	// Route is the client-side route in the URL's fragment, such as "#/item/1", without its query.
	Route string
	// ReferrerHost is context.page.referrerHost, in lower case.
	ReferrerHost string
	// Campaign is the JSON of context.campaign, from the UTM parameters in the URL's query or else in its fragment.
	Campaign string
}

// ParsePage returns the fields of pageURL and referrer. They may share memory with the arguments.
func ParsePage(pageURL, referrer string) Page {
	pageURL, fragment := cutFragment(pageURL)
	_, path, query := splitURL(pageURL)
	route, fragmentQuery := splitFragment(fragment)
	referrer, _ = cutFragment(referrer)
	referrerHost, _, _ := splitURL(referrer)
	return Page{
		Path:         path,
		Route:        route,
		ReferrerHost: strings.ToLower(referrerHost),
		Campaign:     cmp.Or(encodeCampaign(query), encodeCampaign(fragmentQuery)),
	}
}

// cutFragment splits rawURL before its first "#".
func cutFragment(rawURL string) (withoutFragment, fragment string) {
	withoutFragment, _, _ = strings.Cut(rawURL, "#")
	return withoutFragment, rawURL[len(withoutFragment):]
}

// splitFragment returns the route and the query of a fragment that starts with "#". A fragment may be an anchor or a
// route, either with an optional query, or a bare query. sdk/src/core/url.ts divides it in the same way.
func splitFragment(fragment string) (route, query string) {
	if strings.HasPrefix(fragment, "#/") || strings.HasPrefix(fragment, "#!/") {
		route = fragment
		if end := strings.IndexAny(route, "?=&"); end >= 0 {
			route = route[:end]
		}
	}
	separator := strings.IndexAny(fragment, "?=")
	switch {
	case separator < 0:
		return route, ""
	case fragment[separator] == '?':
		return route, fragment[separator+1:]
	default:
		return route, fragment[1:]
	}
}

// splitURL returns parts of a URL without a fragment, which is absolute or starts with a slash. The host has no user or
// port. It does not use net/url, which allocates and rejects URLs that browsers send.
func splitURL(rawURL string) (host, path, query string) {
	if rawURL == "" {
		return "", "", ""
	}
	rest, query, _ := strings.Cut(rawURL, "?")
	if strings.HasPrefix(rest, "/") {
		return "", rest, query
	}
	_, authority, isAbsolute := strings.Cut(rest, "://")
	if !isAbsolute {
		return "", "", query
	}
	path = "/"
	if slash := strings.IndexByte(authority, '/'); slash >= 0 {
		path = authority[slash:]
		authority = authority[:slash]
	}
	// Drop any "user:password@". Without an @, the index is -1 and the whole authority is kept.
	host = authority[strings.LastIndexByte(authority, '@')+1:]
	// A colon before the closing bracket is part of an IPv6 address.
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return host, path, query
}

// campaignParameters are the UTM query parameters, in the order of the keys in encodeCampaign.
var campaignParameters = [...]string{"utm_campaign", "utm_source", "utm_medium", "utm_term", "utm_content", "utm_id"}

// encodeCampaign returns the JSON of context.campaign for a URL's query, or "" if that has no UTM parameter. If a
// parameter is repeated, its first non-empty value is used.
func encodeCampaign(query string) string {
	if !strings.Contains(query, "utm_") {
		return ""
	}
	var values [len(campaignParameters)]string
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if i := slices.Index(campaignParameters[:], name); i >= 0 && values[i] == "" {
			// A value with an invalid escape, such as 50%off, is kept undecoded.
			decoded, _ := url.QueryUnescape(value)
			values[i] = cmp.Or(decoded, value)
		}
	}
	return encodeStringObject(
		"name", values[0], "source", values[1], "medium", values[2],
		"term", values[3], "content", values[4], "id", values[5])
}

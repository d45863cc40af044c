// Package enrich derives context fields for an event from its user agent, its IP address and its page URL. Package
// tracking calls it for each message in the ingest worker.
//
//   - [UserAgentParser] gives the browser, the OS and the device, and [BotDetector] identifies crawlers.
//   - [TrustedProxies] finds the client's address, and [GeoIPResolver] its location.
//   - [ParsePage] gives the path, the referrer's host and the campaign.
//
// A process has one UserAgentParser and one GeoIPResolver, and each source has a BotDetector. All are safe for
// concurrent use. Results are encoded JSON, so that they can be cached and copied into events, and are empty if nothing
// is known.
package enrich

import "github.com/go-json-experiment/json/jsontext"

// ContextField is a key to add to an event's context, unless the client sent that key.
type ContextField struct {
	Key string
	// JSON is the value as compact JSON, or "" if the field is to be left out.
	JSON string
}

// encodeStringObject returns a JSON object of alternating keys and string values. It leaves out empty values, and
// returns "" if all are empty. The keys must need no escaping.
func encodeStringObject(keysAndValues ...string) string {
	var stackBuffer [256]byte
	encoded := stackBuffer[:0]
	for i := 0; i < len(keysAndValues); i += 2 {
		key, value := keysAndValues[i], keysAndValues[i+1]
		if value == "" {
			continue
		}
		encoded = append(encoded, `,"`...)
		encoded = append(encoded, key...)
		encoded = append(encoded, `":`...)
		// The only error reports that invalid UTF-8 was replaced, which is intended.
		encoded, _ = jsontext.AppendQuote(encoded, value)
	}
	if len(encoded) == 0 {
		return ""
	}
	// The first member's comma becomes the opening brace.
	encoded[0] = '{'
	return string(append(encoded, '}'))
}

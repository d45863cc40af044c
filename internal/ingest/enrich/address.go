package enrich

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// TrustedProxies lists the networks of the proxies whose X-Forwarded-For entries are trusted.
type TrustedProxies []netip.Prefix

// ClientAddress returns the address of the client that sent request. Starting from the peer, it goes backwards through
// X-Forwarded-For until it finds an address that is not a trusted proxy's. Earlier entries are ignored, because the
// client could have written them. The result is invalid if a trusted proxy added an entry that is not an address.
func (p TrustedProxies) ClientAddress(request *http.Request) netip.Addr {
	address := ParseAddress(request.RemoteAddr)
	for _, entries := range slices.Backward(request.Header["X-Forwarded-For"]) {
		for entries != "" {
			if !p.containsAddress(address) {
				return address
			}
			lastComma := strings.LastIndexByte(entries, ',')
			address = ParseAddress(entries[lastComma+1:])
			// Drop the entry that was just parsed. If it was the only one, lastComma is -1 and entries becomes empty.
			entries = entries[:max(lastComma, 0)]
		}
	}
	return address
}

func (p TrustedProxies) containsAddress(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// ParseAddress parses an IP address, with or without a port. It returns an IPv4-mapped address as IPv4, and drops the
// zone. For any other input, the result is invalid.
func ParseAddress(input string) netip.Addr {
	input = strings.TrimSpace(input)
	hasPort := strings.HasPrefix(input, "[") || strings.Count(input, ":") == 1
	// On an error, both parsers return the invalid zero value.
	if hasPort {
		addressAndPort, _ := netip.ParseAddrPort(input)
		return addressAndPort.Addr().Unmap().WithZone("")
	}
	address, _ := netip.ParseAddr(input)
	return address.Unmap().WithZone("")
}

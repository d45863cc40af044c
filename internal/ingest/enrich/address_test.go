package enrich

import (
	"net/http"
	"testing"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/test/assert"
)

// The client is the last address, in X-Forwarded-For followed by the peer, that is not a trusted proxy's.
func TestTrustedProxies_ClientAddress(t *testing.T) {
	trusted, err := project.ParseTrustedProxies([]string{"10.0.0.0/8", "fd00::/8"})
	assert.NoError(t, err)
	tests := []struct {
		name         string
		proxies      TrustedProxies
		peer         string
		forwardedFor []string
		expected     string
	}{
		{name: "no trusted proxies", peer: "10.0.0.1:1", forwardedFor: []string{"192.0.2.1"}, expected: "10.0.0.1"},
		{name: "no header", proxies: trusted, peer: "10.0.0.1:1", expected: "10.0.0.1"},
		{
			name: "untrusted peer", proxies: trusted, peer: "192.0.2.9:1",
			forwardedFor: []string{"192.0.2.1"}, expected: "192.0.2.9",
		},
		{
			name: "entries that the client wrote", proxies: trusted, peer: "10.0.0.1:1",
			forwardedFor: []string{"192.0.2.7, 10.0.0.3, 192.0.2.1,10.0.0.2"}, expected: "192.0.2.1",
		},
		{
			name: "several header lines", proxies: trusted, peer: "[fd00::1]:1",
			forwardedFor: []string{"192.0.2.7", "192.0.2.1:4711", "10.0.0.2"}, expected: "192.0.2.1",
		},
		{
			name: "IPv4-mapped and bracketed", proxies: trusted, peer: "[::ffff:10.0.0.1]:1",
			forwardedFor: []string{"[2001:db8::1]:80"}, expected: "2001:db8::1",
		},
		{
			name: "only proxies", proxies: trusted, peer: "10.0.0.1:1",
			forwardedFor: []string{"10.0.0.3, 10.0.0.2"}, expected: "10.0.0.3",
		},
		{
			name: "invalid entry", proxies: trusted, peer: "10.0.0.1:1",
			forwardedFor: []string{"192.0.2.7, unknown"}, expected: "invalid IP",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			request := &http.Request{RemoteAddr: test.peer, Header: http.Header{"X-Forwarded-For": test.forwardedFor}}
			assert.Equal(t, "address", test.proxies.ClientAddress(request).String(), test.expected)
		})
	}
}

// An address without a prefix length is rejected, because it is not a CIDR.
func TestParseTrustedProxies_AddressWithoutPrefixLength(t *testing.T) {
	_, err := project.ParseTrustedProxies([]string{"10.0.0.1"})
	assert.Contains(t, err, "is not a CIDR")
}

package egress

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// This test only classifies addresses. It opens no connection.
func TestPolicy_AllowsOnlyPublicAddresses(t *testing.T) {
	for expected, addresses := range map[bool][]string{
		true: {"203.0.113.9", "172.32.0.1", "100.128.0.1", "2001:db8::1", "::ffff:203.0.113.9", "64:ff9b::cb00:7109"},
		false: {
			"127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "0.1.2.3", "::", "10.0.0.1", "172.16.0.1", "192.168.1.1",
			"169.254.1.1", "100.64.0.1", "224.0.0.1", "255.255.255.255", "fe80::1", "fe80::1%eth0", "fd00::1",
			"fec0::1%eth0", "ff02::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::",
		},
	} {
		for _, address := range addresses {
			assert.Equal(t, "isAllowed("+address+")", Policy{}.isAllowed(netip.MustParseAddr(address)), expected)
		}
	}
}

// Every case dials the test's own listener on loopback.
func TestPolicy_DialChecksResolvedAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer func() { _ = listener.Close() }()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	assert.NoError(t, err)

	tests := []struct {
		name      string
		host      string
		allowlist []string
		isBlocked bool
	}{
		{name: "address", host: "127.0.0.1", isBlocked: true},
		{name: "host name", host: "localhost", isBlocked: true},
		{name: "IPv4-mapped address", host: "::ffff:127.0.0.1", isBlocked: true},
		{
			name:      "unrelated allowlist",
			host:      "127.0.0.1",
			allowlist: []string{"127.0.0.2", "10.0.0.0/8", "localhost"},
			isBlocked: true,
		},
		{name: "allowed address", host: "127.0.0.1", allowlist: []string{"127.0.0.1"}},
		{name: "allowed range", host: "localhost", allowlist: []string{"127.0.0.0/8"}},
		{name: "allowed host name", host: "localhost", allowlist: []string{"LocalHost"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			policy, err := NewPolicy(test.allowlist)
			assert.NoError(t, err)
			conn, err := policy.Dial(t.Context(), "tcp4", net.JoinHostPort(test.host, port))
			_, isBlocked := errors.AsType[BlockedAddressError](err)
			assert.Equal(t, "blocked", isBlocked, test.isBlocked)
			if !isBlocked {
				assert.NoError(t, err)
				assert.NoError(t, conn.Close())
			}
		})
	}
}

// NewPolicy rejects an empty entry, a bare wildcard, a malformed address or CIDR, a port and a URL.
func TestNewPolicy_InvalidEntry(t *testing.T) {
	for _, entry := range []string{"", "*", "10.0.0", "10.0.0.0/33", "crm:8080", "http://crm"} {
		_, err := NewPolicy([]string{entry})
		assert.Contains(t, err, "is not an address")
	}
}

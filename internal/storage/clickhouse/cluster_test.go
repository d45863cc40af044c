package clickhouse

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Only a short host name gets the seed's DNS domain appended, and only if the seed has one.
func TestQualifyHost(t *testing.T) {
	tests := []struct{ name, host, seedAddress, expected string }{
		{name: "short host", host: "chi-0-1", seedAddress: "clickhouse.data.svc:9000", expected: "chi-0-1.data.svc"},
		{name: "seed without a domain", host: "chi-0-1", seedAddress: "clickhouse:9000", expected: "chi-0-1"},
		{name: "seed is an IP address", host: "chi-0-1", seedAddress: "10.0.0.1:9000", expected: "chi-0-1"},
		{name: "qualified host", host: "a.example", seedAddress: "clickhouse.data:9000", expected: "a.example"},
		{name: "IPv6 host", host: "::1", seedAddress: "clickhouse.data:9000", expected: "::1"},
		{name: "localhost", host: "localhost", seedAddress: "clickhouse.data:9000", expected: "localhost"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, "host", qualifyHost(test.host, test.seedAddress), test.expected)
		})
	}
}

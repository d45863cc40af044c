// Package egress protects against server-side request forgery. The dispatch worker connects to Destinations through a
// [Policy], which blocks addresses inside the cluster or on its nodes unless the Project allows them.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// reservedRanges are not on the public internet, or embed an IPv4 address, although netip classifies them as global
// unicast and not private.
var reservedRanges = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),      // this network
	netip.MustParsePrefix("100.64.0.0/10"),  // carrier-grade NAT
	netip.MustParsePrefix("192.0.0.0/24"),   // IETF protocol assignments
	netip.MustParsePrefix("198.18.0.0/15"),  // benchmarking
	netip.MustParsePrefix("240.0.0.0/4"),    // reserved
	netip.MustParsePrefix("::/96"),          // IPv4-compatible
	netip.MustParsePrefix("64:ff9b:1::/48"), // local-use NAT64
	netip.MustParsePrefix("2001::/32"),      // Teredo
	netip.MustParsePrefix("2002::/16"),      // 6to4
	netip.MustParsePrefix("fec0::/10"),      // site-local
}

// nat64Range is how an IPv6-only cluster reaches IPv4 hosts. The last four bytes are the IPv4 address.
var nat64Range = netip.MustParsePrefix("64:ff9b::/96")

// hostNamePattern requires the last label to start with a letter, so that a mistyped IP address is not a host name.
var hostNamePattern = regexp.MustCompile(`^([a-z0-9-]+\.)*[a-z][a-z0-9-]*$`)

// Policy is a dialer that connects only to public addresses and to those on its allowlist. The zero value has an empty
// allowlist.
type Policy struct {
	allowedRanges []netip.Prefix
	// allowedHosts are normalized host names, which may resolve to any address.
	allowedHosts []string
}

// NewPolicy returns a Policy for allowlist, each of whose entries is an IP address, a CIDR range or a host name.
func NewPolicy(allowlist []string) (Policy, error) {
	var policy Policy
	for _, entry := range allowlist {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			policy.allowedRanges = append(policy.allowedRanges, prefix)
			continue
		}
		if address, err := netip.ParseAddr(entry); err == nil {
			address = address.Unmap()
			policy.allowedRanges = append(policy.allowedRanges, netip.PrefixFrom(address, address.BitLen()))
			continue
		}
		host := normalizeHost(entry)
		if !hostNamePattern.MatchString(host) {
			return Policy{}, fmt.Errorf(
				"%q is not an address, a range such as 10.2.0.0/16, or a host name with no port", entry)
		}
		policy.allowedHosts = append(policy.allowedHosts, host)
	}
	return policy, nil
}

// normalizeHost returns host in lower case, without a trailing dot.
func normalizeHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

// BlockedAddressError is the error of a connection that a Policy does not allow.
type BlockedAddressError struct{ Address netip.Addr }

func (e BlockedAddressError) Error() string {
	return fmt.Sprintf("%s is not a public address; to allow it, list it in the Project's spec.dispatch.allowPrivate",
		e.Address)
}

// Dial is like net.Dialer.DialContext, but fails with a BlockedAddressError for an address that is not allowed. It
// checks each resolved address just before the socket connects, so DNS rebinding cannot bypass it.
func (p Policy) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	// If address is malformed, host is empty and DialContext reports the error.
	host, _, _ := net.SplitHostPort(address)
	if !slices.Contains(p.allowedHosts, normalizeHost(host)) {
		dialer.Control = p.checkResolvedAddress
	}
	return dialer.DialContext(ctx, network, address)
}

// checkResolvedAddress returns a BlockedAddressError unless the IP in address is allowed. It implements
// net.Dialer.Control.
func (p Policy) checkResolvedAddress(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if !p.isAllowed(resolved.Addr()) {
		return BlockedAddressError{Address: resolved.Addr()}
	}
	return nil
}

// isAllowed reports whether address is public or in allowedRanges. An IPv4-mapped or NAT64 address counts as the IPv4
// address that it embeds.
func (p Policy) isAllowed(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if nat64Range.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	containsAddress := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
	if slices.ContainsFunc(p.allowedRanges, containsAddress) {
		return true
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(reservedRanges, containsAddress)
}

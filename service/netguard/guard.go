// Package netguard dials addresses that tenants supply, and keeps them off the node's own networks.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

// DialFunc has the shape that drivers and HTTP transports take.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// ErrRefused is what errors.Is finds when the guard would not dial an address.
var ErrRefused = errors.New("address not allowed")

// Guard dials public addresses and those in its allowed networks.
type Guard struct {
	allowed []netip.Prefix
	dialer  net.Dialer
}

// New returns a guard that also lets the allowed networks through.
func New(allowed []netip.Prefix) *Guard {
	g := &Guard{allowed: slices.Clone(allowed)}
	// Control sees each address after name resolution, so a name cannot change between check and use.
	g.dialer.Control = func(_, address string, _ syscall.RawConn) error { return g.check(address) }
	return g
}

// DialContext is net.Dialer's, for TCP alone.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "tcp4" && network != "tcp6" {
		return nil, fmt.Errorf("%w: %s is a %s address, and only TCP is allowed", ErrRefused, address, network)
	}
	return g.dialer.DialContext(ctx, network, address)
}

func (g *Guard) check(address string) error {
	if target, err := netip.ParseAddrPort(address); err == nil && g.permits(target.Addr()) {
		return nil
	}
	return fmt.Errorf("%w: %s is not public; an operator can add its network to QSCHED_ALLOW_NETWORKS, or approve a data source by saving its URL", ErrRefused, address)
}

func (g *Guard) permits(ip netip.Addr) bool {
	if ip.Zone() != "" {
		return false
	}
	// The unspecified address reaches this host, whichever allowed network holds it.
	if ip = ip.Unmap(); ip.IsUnspecified() {
		return false
	}
	return within(g.allowed, ip) || isPublic(ip)
}

// Package urlguard keeps URLs that are other people's data from leading into a private network.
//
// A [Guard] looks a name up once, and dials the addresses that it judged. So a
// name cannot change between the check and the connection.
package urlguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// A Zone says how private an address is. A host may lead to its own zone, or to a more public one.
type Zone int

// The zones, most private first.
const (
	LinkLocal Zone = iota // where clouds hand out credentials
	Loopback
	Private
	Public
)

// ZoneOf classifies an address.
func ZoneOf(ip netip.Addr) Zone {
	ip = ip.Unmap()
	switch {
	case ip.IsLinkLocalUnicast():
		return LinkLocal
	case ip.IsLoopback(), ip.IsUnspecified():
		return Loopback
	case ssrf.New().SafeAddr(ip) != nil:
		return Private
	}
	return Public
}

// IsLoopback reports whether a host's name, without its port, says by itself that it is this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.Unmap().IsLoopback()
}

// Network is the way to other machines. Its zero value is the system's.
type Network struct {
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// Dial is always given an IP address.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Guard judges and dials hosts, for the length of one fetch. Its zero value is
// ready for use, also from several goroutines. Hosts are named without a port.
type Guard struct {
	Network Network
	names   sync.Map // the addresses of each host
}

// Zone returns the zone of a host's most private address.
func (g *Guard) Zone(ctx context.Context, host string) (Zone, error) {
	addresses, err := g.resolve(ctx, host)
	zone := Public
	for _, ip := range addresses {
		zone = min(zone, ZoneOf(ip))
	}
	return zone, err
}

// CheckLink fails with the code url_refused if the host from may not lead to the host to.
// An empty from is this machine. A name without an address passes, since only a proxy can reach it.
func (g *Guard) CheckLink(ctx context.Context, from, to string) error {
	if strings.EqualFold(from, to) {
		return nil
	}
	target, _ := g.Zone(ctx, to)
	if target == Public || target >= g.widestZone(ctx, from) {
		return context.Cause(ctx)
	}
	if from == "" {
		from = "a repo on this machine"
	}
	return problem.Errorf(problem.URLRefused, "%s leads to %s, a private address outside its own network", from, to)
}

// widestZone takes a host for public unless all its addresses say otherwise.
func (g *Guard) widestZone(ctx context.Context, host string) Zone {
	if host == "" {
		return Loopback
	}
	addresses, err := g.resolve(ctx, host)
	if err != nil {
		return Public
	}
	widest := LinkLocal
	for _, ip := range addresses {
		widest = max(widest, ZoneOf(ip))
	}
	return widest
}

// A resolution is what a name's one look-up gave. A failure is kept too, or a
// name could pass a check for want of an address, and then be given one.
type resolution struct {
	addresses []netip.Addr
	err       error
}

func (g *Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii // as net/http gives it to a dialer
	}
	host = strings.ToLower(host)
	known, found := g.names.Load(host)
	if !found {
		fresh := g.lookUp(ctx, host)
		if ctx.Err() != nil { // which says nothing of the name
			return nil, context.Cause(ctx)
		}
		known, _ = g.names.LoadOrStore(host, fresh)
	}
	result := known.(resolution)
	return result.addresses, result.err
}

func (g *Guard) lookUp(ctx context.Context, host string) resolution {
	lookup := g.Network.Lookup
	if lookup == nil {
		lookup = net.DefaultResolver.LookupNetIP
	}
	addresses, err := lookup(ctx, "ip", host)
	if err == nil && len(addresses) > 0 {
		return resolution{addresses: addresses}
	}
	kind := giterr.ErrUnreachable
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsTimeout {
		kind = giterr.ErrTimeout
	}
	// The resolver's own error names the DNS server.
	return resolution{err: giterr.New(kind, fmt.Errorf("the name %s cannot be resolved", host))}
}

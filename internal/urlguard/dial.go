package urlguard

import (
	"context"
	"net"
	"net/netip"
	"time"
)

const connectTimeout = 30 * time.Second

// fallbackDelay is how long an address is tried alone, before the next joins it (RFC 8305).
const fallbackDelay = 250 * time.Millisecond

// Dial returns the first connection to one of the host's checked addresses.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	host, port, _ := net.SplitHostPort(address) // an empty host has no address
	addresses, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	dial := g.Network.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	conns, failures := make(chan net.Conn), make(chan error, len(addresses))
	try := func(ip netip.Addr) {
		conn, err := dial(ctx, network, net.JoinHostPort(ip.Unmap().String(), port))
		if err != nil {
			failures <- err
			return
		}
		select {
		case conns <- conn:
		case <-ctx.Done():
			conn.Close()
			failures <- ctx.Err()
		}
	}
	for started, failed := 0, 0; failed < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go try(addresses[started])
			started, next = started+1, time.After(fallbackDelay)
		}
		select {
		case conn := <-conns:
			return conn, nil
		case err = <-failures:
			failed++
		case <-next:
		}
	}
	return nil, err
}

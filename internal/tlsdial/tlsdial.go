// Package tlsdial reads the certificate authorities, which takes milliseconds, while
// the first connection that needs them is being made and the host is greeted.
package tlsdial

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// A DialFunc is as [net.Dialer.DialContext].
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// A Dialer is for one [net/http.Transport].
type Dialer struct {
	// Roots is for the transport's TLS settings. It is filled before a certificate arrives.
	Roots *x509.CertPool

	connect   DialFunc
	needsTLS  atomic.Bool
	loadRoots func() error
}

// New returns a dialer that trusts the system's authorities, and those that addOwn adds.
func New(connect DialFunc, addOwn func(*x509.CertPool) error) *Dialer {
	d := &Dialer{Roots: x509.NewCertPool(), connect: connect}
	d.loadRoots = sync.OnceValue(func() error {
		if system, err := x509.SystemCertPool(); err == nil {
			*d.Roots = *system
		}
		return addOwn(d.Roots)
	})
	return d
}

// ExpectTLS must precede the Dial of a connection with TLS. The transport's Proxy function is the place for it.
func (d *Dialer) ExpectTLS() { d.needsTLS.Store(true) }

// Dial connects. If the authorities cannot be read, the connection's first Read says so.
func (d *Dialer) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if !d.needsTLS.Load() {
		return d.connect(ctx, network, address)
	}
	go func() { _ = d.loadRoots() }()
	conn, err := d.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return gatedConn{conn, d.loadRoots}, nil
}

// A gatedConn lets the handshake start, and holds the host's certificate back until the authorities are known.
type gatedConn struct {
	net.Conn
	ready func() error
}

func (c gatedConn) Read(p []byte) (int, error) {
	if err := c.ready(); err != nil {
		return 0, giterr.New(giterr.ErrUnreachable, err)
	}
	return c.Conn.Read(p)
}

// AddFile adds the certificates of a PEM file.
func AddFile(pool *x509.CertPool, file string) error {
	data, err := os.ReadFile(file)
	if err == nil && !pool.AppendCertsFromPEM(data) {
		err = errors.New(file + " holds no PEM certificate")
	}
	return err
}

package gitremote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
)

// A tlsDialer reads the certificate authorities, which takes milliseconds, while
// the first connection that needs them is being made and the host is greeted.
type tlsDialer struct {
	tls              *tls.Config
	needsAuthorities atomic.Bool
	loadAuthorities  func() error // fills tls.RootCAs, once
	connect          dialFunc
}

type dialFunc func(ctx context.Context, network, addr string) (net.Conn, error)

func newDialer(e *Endpoint, connect dialFunc) *tlsDialer {
	_, skipVerify := e.env.Lookup("GIT_SSL_NO_VERIFY")
	if verify, isSet := e.httpSetting("sslverify"); isSet && !gitconfig.IsTrue(verify) {
		skipVerify = true
	}
	roots := x509.NewCertPool()
	return &tlsDialer{
		connect: connect,
		tls: &tls.Config{
			RootCAs: roots, InsecureSkipVerify: skipVerify, GetClientCertificate: e.clientCertificate,
		},
		loadAuthorities: sync.OnceValue(func() error { return e.readAuthorities(roots) }),
	}
}

func (d *tlsDialer) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if !d.needsAuthorities.Load() {
		return d.connect(ctx, network, addr)
	}
	go func() { _ = d.loadAuthorities() }() // the first Read returns its error
	conn, err := d.connect(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return gatedConn{conn, d.loadAuthorities}, nil
}

// A gatedConn lets the handshake start, and holds the host's certificate back until the authorities are known.
type gatedConn struct {
	net.Conn
	ready func() error
}

func (c gatedConn) Read(p []byte) (int, error) {
	if err := c.ready(); err != nil {
		return 0, permanent(err)
	}
	return c.Conn.Read(p)
}

// tlsFile returns the path in a variable, or else in one of git's http settings.
func (e *Endpoint) tlsFile(variable, name string) string {
	path, _ := e.httpSetting(name)
	return e.env.ExpandHome(cmp.Or(e.env.Get(variable), path))
}

func (e *Endpoint) clientCertificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	file := e.tlsFile("GIT_SSL_CERT", "sslcert")
	if file == "" {
		return &tls.Certificate{}, nil
	}
	pair, err := tls.LoadX509KeyPair(file, cmp.Or(e.tlsFile("GIT_SSL_KEY", "sslkey"), file))
	if err != nil {
		return nil, permanent(fmt.Errorf("load the client certificate %s (git's http.sslCert): %w", file, err))
	}
	return &pair, nil
}

// readAuthorities trusts custom authorities beside the system's, as a git does
// whose curl has a certificate directory.
func (e *Endpoint) readAuthorities(pool *x509.CertPool) error {
	if system, err := x509.SystemCertPool(); err == nil {
		*pool = *system
	}
	if file := e.tlsFile("GIT_SSL_CAINFO", "sslcainfo"); file != "" {
		if err := addCertificates(pool, file); err != nil {
			return fmt.Errorf("GIT_SSL_CAINFO or git's http.sslCAInfo: %w", err)
		}
	}
	dir := e.tlsFile("GIT_SSL_CAPATH", "sslcapath")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = addCertificates(pool, filepath.Join(dir, entry.Name())) // such directories hold other files too
	}
	return nil
}

func addCertificates(pool *x509.CertPool, file string) error {
	data, err := os.ReadFile(file)
	if err == nil && !pool.AppendCertsFromPEM(data) {
		err = errors.New(file + " holds no PEM certificate")
	}
	return err
}

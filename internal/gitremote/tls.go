package gitremote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/tlsdial"
)

func (e *Endpoint) tlsConfig(roots *x509.CertPool) *tls.Config {
	_, skipVerify := e.env.Lookup("GIT_SSL_NO_VERIFY")
	if verify, isSet := e.httpSetting("sslverify"); isSet && !gitconfig.IsTrue(verify) {
		skipVerify = true
	}
	return &tls.Config{RootCAs: roots, InsecureSkipVerify: skipVerify, GetClientCertificate: e.clientCertificate}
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
	if file := e.tlsFile("GIT_SSL_CAINFO", "sslcainfo"); file != "" {
		if err := tlsdial.AddFile(pool, file); err != nil {
			return fmt.Errorf("GIT_SSL_CAINFO or git's http.sslCAInfo: %w", err)
		}
	}
	dir := e.tlsFile("GIT_SSL_CAPATH", "sslcapath")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = tlsdial.AddFile(pool, filepath.Join(dir, entry.Name())) // such directories hold other files too
	}
	return nil
}

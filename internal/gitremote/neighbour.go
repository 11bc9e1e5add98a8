package gitremote

import (
	"cmp"
	"path"
	"strings"
)

// SubmoduleURL returns the URL that git asks for a submodule of this repository, given the one in
// .gitmodules. The error is the source policy's. Like [Endpoint.Renewed], it reads no settings anew.
func (e *Endpoint) SubmoduleURL(declared string) (string, error) {
	given := declared
	if strings.HasPrefix(declared, "./") || strings.HasPrefix(declared, "../") {
		beside := e.address
		beside.path = path.Join(beside.path, declared)
		given = beside.String()
	}
	asked, err := parseAddress(strings.TrimRight(e.settings.RewriteURL(given), "/"))
	if err != nil {
		return "", err
	}
	return asked.String(), e.config.Sources.checkRewritten(e.config, e.settings, given)
}

// Neighbour returns an HTTP endpoint for another repository, with e's token, settings and
// connection. It is nil unless the URL has e's origin. It lasts until e is closed.
func (e *Endpoint) Neighbour(repoURL string) *Endpoint {
	target, err := parseAddress(repoURL)
	if err != nil || !e.IsHTTP() || target.origin() != e.address.origin() {
		return nil
	}
	target.login = cmp.Or(e.address.login, target.login)
	next := e.sibling()
	next.address, next.URL = target, target.String()
	next.login, next.tokenErr = e.login, e.tokenErr
	next.http = newTransport(next)
	return next
}

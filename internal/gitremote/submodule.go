package gitremote

import (
	"context"
	"strings"
)

// Submodule opens the endpoint of a repository that e's own names. On e's host it
// has e's login; elsewhere it has only git's credentials. Close the result.
func (e *Endpoint) Submodule(ctx context.Context, repo Repo) (*Endpoint, error) {
	config := e.config
	config.Token = nil
	next, err := Open(ctx, config, repo)
	if err != nil || !next.IsHTTP() || !strings.EqualFold(next.address.origin(), e.address.origin()) {
		return next, err
	}
	if _, hasOwn := next.login.Password(); !hasOwn {
		next.login, next.tokenErr = e.login, e.tokenErr
		next.http = newTransport(next)
	}
	return next, nil
}

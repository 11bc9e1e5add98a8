package githost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode"
)

// An Endpoint is the way to one repository, for the length of one fetch or
// clone. Over HTTP, use [Endpoint.Do]; otherwise [Endpoint.Connect]; or let the
// system's git do the work with [Endpoint.Git]. It is safe for concurrent use.
type Endpoint struct {
	// URL is the repository's URL after git's insteadOf, without a password.
	URL string

	config   Config
	at       address
	env      environment
	settings settings
	login    *url.Userinfo // from the URL or the token function; tried first
	refused  atomic.Bool   // the system's git tried login in vain
	http     *transport
}

// Endpoint reads git's settings and asks for the token. It makes no request and
// starts no process. Close the result.
func (c Config) Endpoint(ctx context.Context, repo Repo) (*Endpoint, error) {
	e, err := c.route(repo)
	if err != nil {
		return nil, err
	}
	if c.Offline && e.at.scheme != "file" {
		return nil, &failure{kind: ErrOffline, cause: errors.New("no request is made to " + e.at.hostPort())}
	}
	if !e.IsHTTP() {
		return e, nil
	}
	if e.login, err = e.firstLogin(ctx, repo.Name); err != nil {
		return nil, err
	}
	e.http = newTransport(e)
	return e, nil
}

// Resolve returns repo with the URL that git's insteadOf makes of it.
func (c Config) Resolve(repo Repo) (Repo, error) {
	e, err := c.route(repo)
	if err != nil {
		return Repo{}, err
	}
	return Repo{Name: repo.Name, URL: e.URL}, nil
}

func (c Config) route(repo Repo) (*Endpoint, error) {
	typed, err := parseAddress(repo.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL of %s is not valid: %w", repo.Name, err)
	}
	e := &Endpoint{config: c, env: c.environment()}
	if e.settings, err = loadSettings(e.env); err != nil {
		return nil, err
	}
	if e.at, err = parseAddress(e.settings.rewrite(repo.URL)); err != nil {
		return nil, fmt.Errorf("git's insteadOf gives %s a URL that is not valid: %w", repo.Name, err)
	}
	if repo.login != nil && e.at.login == nil && e.at.origin() == typed.origin() {
		e.at.login = (*repo.login)()
	}
	e.URL = e.at.String()
	return e, nil
}

// firstLogin prefers a password in the URL to the token. A user name alone is
// tried too, since GitHub takes a token in that place.
func (e *Endpoint) firstLogin(ctx context.Context, name string) (*url.Userinfo, error) {
	if _, typed := e.at.login.Password(); typed || e.config.Token == nil {
		return e.at.login, nil
	}
	token, err := e.config.Token(ctx, Repo{Name: name, URL: e.URL})
	switch {
	case err != nil:
		return nil, fmt.Errorf("get a token for %s: %w", name, err)
	case token == "":
		return e.at.login, nil
	case strings.ContainsFunc(token, unicode.IsControl):
		return nil, fmt.Errorf("the token for %s holds a line break or another control character", name)
	}
	return url.UserPassword(cmp.Or(e.at.login.Username(), tokenUser(e.at.host)), token), nil
}

// tokenUser is the user name that a host expects beside a token. Most take any.
func tokenUser(host string) string {
	switch host = strings.ToLower(host); {
	case host == "bitbucket.org":
		return "x-token-auth"
	case strings.HasPrefix(host, "gitlab."):
		return "oauth2"
	}
	return "x-access-token"
}

// IsHTTP reports whether the repository is reached over HTTP or HTTPS.
func (e *Endpoint) IsHTTP() bool { return e.at.isHTTP() }

// IsLocal reports whether the repository is a directory of this machine.
func (e *Endpoint) IsLocal() bool { return e.at.scheme == "file" }

// Close closes idle connections.
func (e *Endpoint) Close() error {
	if e.http != nil {
		e.http.network.CloseIdleConnections()
	}
	return nil
}

func (e *Endpoint) String() string { return e.URL }

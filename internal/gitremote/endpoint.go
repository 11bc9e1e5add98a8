package gitremote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
)

// An Endpoint is the way to one repository, for the length of one fetch or
// clone. Over HTTP, use [Endpoint.Do]; otherwise [Endpoint.Connect]; or let the
// system's git do the work with [Endpoint.Git]. It is safe for concurrent use.
type Endpoint struct {
	// URL is the repository's URL after git's insteadOf, without a password.
	URL string

	config  Config
	address address
	env     gitconfig.Env
	// settings leave out a repository's own, which may have come with a download.
	settings gitconfig.Settings
	sshDir   string
	master   *sshMaster // may be nil
	release  func()     // gives up master or host; may be nil
	// isRerouted is true if git's insteadOf has led to another host.
	isRerouted bool

	// The rest is for HTTP.

	// isLFSServer is true if URL is that of a server of Git LFS, and not of a repository.
	isLFSServer bool

	tokenFor Repo          // what the token function is asked about
	login    *url.Userinfo // from the URL or the token function; tried first
	tokenErr error
	gitLogin atomic.Int32 // the first way of logging in that the system's git has not tried in vain
	host     *sharedHost
	memory   *memory
	http     *transport
}

// Open reads git's settings and asks for the token. It makes no request and
// starts no process. It fails only for a bad URL or configuration, or for a source
// that may not be asked: see [Endpoint.Unavailable]. Close the result.
func Open(ctx context.Context, config Config, repo Repo) (*Endpoint, error) {
	if err := config.CheckRepo(repo.URL); err != nil {
		return nil, err
	}
	e, err := route(config, repo)
	switch {
	case err != nil:
		return nil, err
	case e.address.scheme == "ssh":
		e.master = shareSSH(e)
		e.release = sync.OnceFunc(e.master.release)
	case e.IsHTTP():
		e.host = shareHost(e)
		e.release = sync.OnceFunc(e.host.release)
		e.logIn(ctx)
	}
	return e, nil
}

func (e *Endpoint) logIn(ctx context.Context) {
	e.login, e.tokenErr = e.typedOrToken(ctx)
	e.http = newTransport(e)
}

// Renewed returns an HTTP endpoint with a new token, and with e's settings and
// connection. It lasts until e is closed.
func (e *Endpoint) Renewed(ctx context.Context) *Endpoint {
	next := e.sibling()
	next.logIn(ctx)
	return next
}

func (e *Endpoint) sibling() *Endpoint {
	return &Endpoint{
		URL: e.URL, config: e.config, address: e.address, env: e.env, settings: e.settings,
		isRerouted: e.isRerouted, tokenFor: e.tokenFor, host: e.host, memory: e.memory,
	}
}

// NeedsToken reports whether the endpoint has, or could not get, a login that git would not find by itself.
func (e *Endpoint) NeedsToken() bool { return e.login != nil || e.tokenErr != nil }

// IsToken reports whether text is the secret of the endpoint's login.
func (e *Endpoint) IsToken(text string) bool { return text != "" && text == basicLogin(e.login).secret }

// IsAt reports whether a URL, as it stands, is that of the endpoint's repository, over the same protocol.
func (e *Endpoint) IsAt(rawURL string) bool {
	other, err := parseAddress(rawURL)
	return err == nil && other.scheme == e.address.scheme && Repo{URL: rawURL}.Key() == Repo{URL: e.URL}.Key()
}

// Rewritten returns repo with the URL that git's insteadOf makes of it, if that is valid.
func Rewritten(config Config, repo Repo) Repo {
	if e, err := route(config, repo); err == nil {
		return Repo{Name: repo.Name, URL: e.URL}
	}
	return repo
}

func route(config Config, repo Repo) (*Endpoint, error) {
	typed, err := parseAddress(repo.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL of %s is not valid: %w", repo.Name, err)
	}
	e := &Endpoint{config: config, env: config.env(), memory: &memory{}}
	if e.settings, err = gitconfig.Load(e.env); err != nil {
		return nil, err
	}
	if e.address, err = parseAddress(e.settings.RewriteURL(repo.URL)); err != nil {
		return nil, fmt.Errorf("git's insteadOf gives %s a URL that is not valid: %w", repo.Name, err)
	}
	e.isRerouted = !strings.EqualFold(e.address.host, typed.host)
	if repo.login != nil && e.address.login == nil && e.address.origin() == typed.origin() {
		e.address.login = (*repo.login)()
	}
	if e.IsHTTP() {
		e.address.path = strings.TrimRight(e.address.path, "/") // which insteadOf may have left
	}
	e.URL = e.address.String()
	e.tokenFor = Repo{Name: repo.Name, URL: e.URL}
	return e, nil
}

// Unavailable says why the host cannot be asked: offline, or for want of a
// token. Every request then fails with this error.
func (e *Endpoint) Unavailable() error {
	if e.config.Offline && !e.IsLocal() {
		return giterr.New(giterr.ErrOffline, errors.New("no request is made to "+e.address.hostPort()))
	}
	return e.tokenErr
}

// AsGitIn returns an endpoint that runs the ssh which the system's git runs in
// a work tree. Use it only where that git has just run.
func (e *Endpoint) AsGitIn(workTree string) *Endpoint {
	if e.address.scheme != "ssh" {
		return e
	}
	inTree := e.sibling()
	inTree.sshDir = workTree
	inTree.settings, _ = gitconfig.LoadFor(e.env, workTree) // git reports a bad file
	return inTree
}

// IsHTTP reports whether the repository is reached over HTTP or HTTPS.
func (e *Endpoint) IsHTTP() bool { return e.address.scheme == "http" || e.address.scheme == "https" }

// IsLocal reports whether the repository is a directory of this machine.
func (e *Endpoint) IsLocal() bool { return e.address.scheme == "file" }

// Close ends the connections that no other endpoint shares. It can be called again.
func (e *Endpoint) Close() {
	if e.release != nil {
		e.release()
	}
}

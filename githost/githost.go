// Package githost says where git repositories are and how to get at them. They
// are reached as git would, but unattended: with tokens, credential helpers,
// insteadOf, proxies, custom certificate authorities and the system's ssh, and
// never with a prompt.
package githost

import (
	"context"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// DefaultBase is https://github.com, the host of OWNER/REPO unless a [Config] names another.
const DefaultBase = gitremote.DefaultBase

// Config says where repositories are and how to get at them. The zero value
// reaches github.com with whatever credentials git has. Its fields are:
//
//	// Base is put before OWNER/REPO.git: a URL, "git@host:" or a directory.
//	Base string
//	// Token returns the token for an HTTP(S) repository, or "" for none.
//	Token func(context.Context, Repo) (string, error)
//	// SiteToken returns the bearer token for the origin of a site or
//	// archive, as in https://example.com, or "" for none.
//	SiteToken func(ctx context.Context, origin string) (string, error)
//	// Offline makes every repository but a local one fail with ErrOffline.
//	Offline bool
//	// Env replaces the process's environment, for finding git's settings
//	// and for running git and ssh.
//	Env []string
//	// Sources, if set, says which sources may be asked at all.
//	Sources *SourcePolicy
//
// Token is called once for each fetch or clone, possibly from several
// goroutines; once more when a checkout is offered to children, and then for each
// of their fetches. What it returns is sent to the host in the Repo's URL,
// which is the one after insteadOf, so check that host. See [HostTokens].
//
// The method Repo(name string) (Repo, error) parses OWNER/REPO, a clone URL,
// USER@HOST:PATH or a local path. NamedBy(url string) Config gives the guarded
// configuration for repositories that another's data names, such as a marketplace.
type Config = gitremote.Config

// A Repo is one repository. Get one from a [Config]. Its fields are:
//
//	// Name is for ids and messages: OWNER/REPO on the base host, HOST/PATH
//	// on another, and the last segment of a local path.
//	Name string
//	// URL is the clone URL or absolute path. It never holds a password.
//	URL string
//
// Compare repositories by the method Key, which ignores letter case, a .git
// suffix, and HTTPS against SSH. Dir is the name that git would clone into.
type Repo = gitremote.Repo

// HostTokens returns a [Config]'s Token function that gives baseToken only to the
// scheme, host and port of base, and githubToken only to https://github.com.
func HostTokens(base, baseToken, githubToken string) func(context.Context, Repo) (string, error) {
	return gitremote.HostTokens(base, baseToken, githubToken)
}

// A SourcePolicy says which repos, sites and registries may be asked at all. Others
// get no request, and an error with the code source_denied. Nil allows all.
type SourcePolicy = gitremote.SourcePolicy

// NewSourcePolicy takes patterns such as acme/* and git.example.com/*. A source
// must match a pattern of every list in allow, and none in deny.
func NewSourcePolicy(allow [][]string, deny []string) (*SourcePolicy, error) {
	return gitremote.NewSourcePolicy(allow, deny)
}

// The kinds of failure; test for them with [errors.Is].
var (
	// ErrDenied is a refusal of the credentials, or a demand for some.
	ErrDenied = giterr.ErrDenied
	// ErrMissing means that the host knows no such repository. Many hosts also
	// say this of one that the caller may not see.
	ErrMissing = giterr.ErrMissing
	// ErrUnreachable means that the host gave no verdict: it is down, overloaded,
	// throttling, or not trusted.
	ErrUnreachable = giterr.ErrUnreachable
	// ErrRejected means that the host would not serve a request of this form, but
	// may serve another. For an HTTP status it comes with ErrUnreachable.
	ErrRejected = giterr.ErrRejected
	// ErrTimeout means that the host was too slow.
	ErrTimeout = giterr.ErrTimeout
	// ErrOffline means that a [Config] forbade the request.
	ErrOffline = giterr.ErrOffline
)

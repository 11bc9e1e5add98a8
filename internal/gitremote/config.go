// Package gitremote names git repositories and reaches them as git would, but
// unattended. Package githost exports the part that users need.
//
// [Config.Repo] turns what a user typed into a [Repo]. [Open] turns that into an
// [Endpoint], which speaks to the host in process or through the system's git.
// Failures have the kinds of package giterr.
package gitremote

import (
	"context"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
)

// DefaultBase is the host of OWNER/REPO unless [Config.Base] names another.
const DefaultBase = "https://github.com"

// Config says where repositories are and how to get at them. The zero value
// reaches github.com with whatever credentials git has.
type Config struct {
	// Base is put before OWNER/REPO.git: a URL, "git@host:" or a directory.
	Base string
	// Token returns the token for an HTTP(S) repository, or "" for none.
	Token func(context.Context, Repo) (string, error)
	// SiteToken returns the bearer token for the origin of a site or archive, as in https://example.com, or "".
	SiteToken func(ctx context.Context, origin string) (string, error)
	// Offline forbids requests for every repository but a local one.
	Offline bool
	// Env replaces the process's environment.
	Env []string
	// Sources, if set, says which sources may be asked at all.
	Sources *SourcePolicy

	namer *address // see NamedBy
}

// CheckRepo returns an error with the code source_denied unless Sources lets git
// ask the repo at this URL, after insteadOf. It makes no request.
func (c Config) CheckRepo(repoURL string) error { return c.Sources.checkRepo(c, repoURL) }

// CheckURL is CheckRepo for a URL of any scheme that is asked as it stands: a
// site, an OCI artifact, a redirect's target.
func (c Config) CheckURL(rawURL string) error { return c.Sources.checkURL(c, rawURL) }

func (c Config) env() gitconfig.Env { return gitconfig.Env(c.Env).OrInherited() }

// HostTokens returns a [Config.Token] that gives each token only to its own origin.
func HostTokens(base, baseToken, githubToken string) func(context.Context, Repo) (string, error) {
	// A token that was read from a file often ends in a line break.
	baseToken, githubToken = strings.TrimSpace(baseToken), strings.TrimSpace(githubToken)
	return func(_ context.Context, repo Repo) (string, error) {
		target, err := parseAddress(repo.URL)
		if err != nil {
			return "", err
		}
		home, err := Config{Base: base}.base()
		switch {
		case err == nil && baseToken != "" && target.origin() == home.origin():
			return baseToken, nil
		case target.origin() == DefaultBase:
			return githubToken, nil
		}
		return "", nil
	}
}

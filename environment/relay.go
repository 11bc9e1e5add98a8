package environment

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitrelay"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/tempdir"
)

// An agent may have written the configuration of a checkout that was there already. It can
// name filters, helpers and proxies, so git runs there without the token. A tunnel adds it.

// A fetchTunnel carries git's fetches from one remote.
type fetchTunnel struct {
	*gitrelay.Tunnel
	settings gitconfig.Settings
	env      []string
}

// hidesToken reports whether there is a token that the job's git must not get.
func (j *job) hidesToken() bool { return j.result.Reused && j.online() && j.endpoint.NeedsToken() }

// withTunnel calls work while git's fetches from url, as the repository in dir spells it, get the token on their way.
func (j *job) withTunnel(ctx context.Context, dir, url string, work func(context.Context) error) error {
	j.tunnel = nil
	if !j.hidesToken() {
		return work(ctx)
	}
	settings, _ := gitconfig.LoadFor(j.environ(), dir) // git reports a bad file
	if !j.endpoint.IsAt(settings.RewriteURL(url)) {
		return work(ctx) // git takes another way, such as SSH
	}
	tunnel, err := gitrelay.OpenTunnel(ctx, j.endpoint)
	if err != nil {
		return err
	}
	defer tunnel.Close()
	rule := tunnel.InsteadOf(url)
	j.tunnel = &fetchTunnel{Tunnel: tunnel, settings: append(tunnel.Access(), rule)}
	defer func() { j.tunnel = nil }()

	// Of two rules for the same URL, git takes the first.
	if slices.Concat(settings, gitconfig.Settings{rule}).RewriteURL(url) == settings.RewriteURL(url) {
		scratch, err := tempdir.Make()
		if err != nil {
			return err
		}
		defer scratch.Close()
		file := filepath.Join(scratch.Path(), "config")
		first := append(gitconfig.Settings{rule}, gitconfig.Env(j.environ()).UserIncludes()...)
		if err := writeText(file, first.Text()); err != nil {
			return err
		}
		j.tunnel.env = []string{"GIT_CONFIG_GLOBAL=" + file}
	}
	return work(ctx)
}

// gitThroughTunnel runs git again by itself if the tunnel fails where git may get through.
func (j *job) gitThroughTunnel(ctx context.Context, call gitremote.Call) (string, error) {
	relayed := call
	relayed.Settings = slices.Concat(call.Settings, j.tunnel.settings)
	relayed.Env = slices.Concat(call.Env, j.tunnel.env)
	out, err := j.endpoint.Git(ctx, relayed)
	failure := j.tunnel.TakeFailure()
	if err == nil || failure == nil || ctx.Err() != nil {
		return out, j.clarify(ctx, call.Dir, err)
	}
	isTurnedDown := giterr.IsRefusal(failure) || errors.Is(failure, giterr.ErrRejected)
	mayGetThrough := isTurnedDown || j.hasOwnAccess(call.Dir)
	if giterr.IsForbidden(failure) || !mayGetThrough || call.Stdin != nil {
		return "", failure
	}
	out, err = j.endpoint.Git(ctx, call)
	switch {
	case err == nil:
		j.tunnel = nil
	case j.endpoint.OnlyGitCanLogIn() && giterr.IsRefusal(err):
		err = giterr.New(giterr.ErrRejected, errOnlyGitCanLogIn) // the host has not seen the token
	case giterr.IsRefusal(err):
		err = failure // which is about the token
	}
	return out, j.clarify(ctx, call.Dir, err)
}

var errOnlyGitCanLogIn = errors.New("it wants Kerberos, NTLM or Digest, and git gets no token in an existing " +
	"checkout; put the login in a credential helper or ~/.netrc")

// hasOwnAccess reports whether git has a login, proxy or certificate in dir that it has nowhere else.
func (j *job) hasOwnAccess(dir string) bool {
	everywhere, _ := gitconfig.Load(j.environ()) // git reports a bad file
	here, _ := gitconfig.LoadFor(j.environ(), dir)
	return slices.ContainsFunc(here, func(setting gitconfig.Setting) bool {
		section, _, _ := strings.Cut(setting.Key, ".")
		isAccess := section == "http" || section == "credential" || strings.HasSuffix(setting.Key, ".proxy")
		return isAccess && !slices.Contains(everywhere, setting)
	})
}

// withoutTokenVariables returns an empty value for each variable that may hold the checkout's token.
func (j *job) withoutTokenVariables() (emptied []string) {
	top := cmp.Or(j.top, j)
	if !top.online() { // the token may not be known, and git has no use for any
		emptied = []string{"GH_TOKEN=", "GITHUB_TOKEN="}
	}
	for _, variable := range j.environ() {
		name, value, _ := strings.Cut(variable, "=")
		if top.endpoint != nil && top.endpoint.IsToken(strings.TrimSpace(value)) {
			emptied = append(emptied, name+"=")
		}
	}
	return emptied
}

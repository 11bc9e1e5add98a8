// Package githost names git repositories and reaches them as git would, but
// unattended: with tokens, credential helpers, insteadOf, proxies, custom
// certificate authorities and the system's ssh, and never with a prompt.
//
// [Config.Repo] turns what a user typed into a [Repo]. [Config.Endpoint] turns
// that into an [Endpoint], which speaks to the host in process or through the
// system's git. Failures match one of the Err values, and [Retry] repeats those
// that may pass.
package githost

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
)

// DefaultBase is the host of OWNER/REPO unless [Config.Base] names another.
const DefaultBase = "https://github.com"

// Config says where repositories are and how to get at them. The zero value
// reaches github.com with whatever credentials git has.
type Config struct {
	// Base is put before OWNER/REPO.git: a URL, "git@host:" or a directory.
	Base string
	// Token returns the token for an HTTP(S) repository, or "" for none. It is
	// called once per [Endpoint], possibly from several goroutines. What it
	// returns is sent to the host in the Repo's URL, which is the one after
	// insteadOf, so check that host. See [HostTokens].
	Token func(context.Context, Repo) (string, error)
	// Offline makes every repository but a local one fail with [ErrOffline].
	Offline bool
	// Env replaces the process's environment, for finding git's settings and
	// for running git and ssh.
	Env []string
}

// HostTokens returns a [Config.Token] that gives baseToken only to the scheme,
// host and port of base, and githubToken only to https://github.com.
func HostTokens(base, baseToken, githubToken string) func(context.Context, Repo) (string, error) {
	// A token that was read from a file often ends in a line break.
	baseToken, githubToken = strings.TrimSpace(baseToken), strings.TrimSpace(githubToken)
	return func(_ context.Context, repo Repo) (string, error) {
		at, err := parseAddress(repo.URL)
		if err != nil {
			return "", err
		}
		if home, err := (Config{Base: base}).base(); err == nil && baseToken != "" && home.origin() == at.origin() {
			return baseToken, nil
		}
		if at.origin() == DefaultBase {
			return githubToken, nil
		}
		return "", nil
	}
}

// environment is a list of NAME=value in which the last entry of a name wins.
type environment []string

func (c Config) environment() environment {
	if c.Env != nil {
		return c.Env
	}
	return os.Environ()
}

func (e environment) lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// get returns the value of the first of the names that is not empty.
func (e environment) get(names ...string) string {
	for _, name := range names {
		if value, _ := e.lookup(name); value != "" {
			return value
		}
	}
	return ""
}

// expandHome replaces a leading "~/".
func (e environment) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return e.get("HOME", "USERPROFILE") + "/" + rest
	}
	return path
}

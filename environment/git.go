package environment

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// git runs git in dir. It reaches the host, as any command in a partial clone
// may have to, unless there is an outage.
func (j *job) git(ctx context.Context, dir string, args ...string) (string, error) {
	return j.runGit(ctx, j.call(dir, args...))
}

func (j *job) call(dir string, args ...string) gitremote.Call {
	call := gitremote.Call{
		Dir: dir,
		// Background maintenance would outlive us, in a directory that moves.
		Args: append(strings.Fields("-c gc.auto=0 -c maintenance.auto=false -c checkout.workers=0"), args...),
		// A damaged checkout must not be mistaken for the repository around it.
		Env: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)},
	}
	if j.result.Reused {
		// Setup commands point hooks at the repository's own code, which a start must not run.
		call.Args = append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}, call.Args...)
		call.Env = append(call.Env, j.withoutTokenVariables()...)
	} else {
		call.Args = append([]string{"-c", "fetch.unpackLimit=1"}, call.Args...) // the mirror takes only packs
	}
	if j.Host.Sources != nil { // git must ask no host that has not been judged
		call.Args = append(strings.Fields("-c submodule.recurse=false -c fetch.recurseSubmodules=no"), call.Args...)
	}
	if j.skipsSmudge() {
		call.Env = append(call.Env, skipSmudge+"=1")
	}
	return call
}

func (j *job) runGit(ctx context.Context, call gitremote.Call) (string, error) {
	if !j.online() {
		return gitremote.OfflineGit(ctx, j.Host, call)
	}
	call.NoToken = j.hidesToken()
	if j.tunnel != nil {
		return j.gitThroughTunnel(ctx, call)
	}
	out, err := j.endpoint.Git(ctx, call)
	return out, j.clarify(ctx, call.Dir, err)
}

// gitRetry is git for a command that uses the network and can be repeated.
func (j *job) gitRetry(ctx context.Context, dir string, args ...string) (out string, err error) {
	err = j.retry(ctx, func(ctx context.Context) error {
		out, err = j.git(ctx, dir, args...)
		return err
	})
	return out, err
}

func (j *job) retry(ctx context.Context, work func(context.Context) error) error {
	if !j.online() {
		return work(ctx)
	}
	return giterr.Retry(ctx, func() error { return work(ctx) })
}

// environ is the environment that git starts from.
func (j *job) environ() []string { return gitconfig.Env(j.Host.Env).OrInherited() }

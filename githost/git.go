package githost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/proc"
)

// A Call is one run of the system's git. Put "--" or "--end-of-options" before
// any argument that a user chose.
type Call struct {
	Dir   string
	Args  []string
	Env   []string // added to the environment
	Stdin string
}

// HasGit reports whether git is installed.
func HasGit() bool {
	_, err := exec.LookPath("git")
	return err == nil
}

// Git runs git without a terminal and without this Config's tokens, and returns
// its output without the last line break. Git and its children end with ctx.
// When offline, git may use no network.
func (c Config) Git(ctx context.Context, call Call) (string, error) {
	return output(ctx, c.command(ctx, c.childEnv(), call))
}

// Git is [Config.Git] for a command that speaks to this repository's host. The
// token travels in git's environment. If the host refuses it, the error is one
// that [Retry] repeats, and later calls use git's own credentials.
func (e *Endpoint) Git(ctx context.Context, call Call) (string, error) {
	usesLogin := e.login != nil && !e.refused.Load()
	if usesLogin {
		call = e.withLogin(call)
	} else {
		call = e.withUser(call)
	}
	cmd := e.config.command(ctx, e.networkEnv(call.Dir), call)
	if cmd.Stdin == nil {
		proc.Tether(cmd) // git's transport helpers do not end with git
	}
	out, err := output(ctx, cmd)
	var f *failure
	if usesLogin && errors.As(err, &f) && e.rejectedIn(f.Error()) {
		e.refused.Store(true)
		f.transient = true
	}
	return out, err
}

// rejectedIn reports whether git's message is about the login for this
// repository, and not for one of its submodules.
func (e *Endpoint) rejectedIn(message string) bool {
	_, rest, _ := strings.Cut(message, "Authentication failed for '")
	url, _, _ := strings.Cut(rest, "'")
	return Repo{URL: url}.Key() == Repo{URL: e.URL}.Key()
}

func (c Config) command(ctx context.Context, env environment, call Call) *exec.Cmd {
	if c.Offline {
		// GIT_ALLOW_PROTOCOL=file would let a submodule name a local directory.
		for _, protocol := range []string{"http", "https", "ssh", "git"} {
			call.Args = append([]string{"-c", "protocol." + protocol + ".allow=never"}, call.Args...)
		}
	}
	cmd := proc.Command(ctx, "git", call.Args...)
	cmd.Dir, cmd.Env = call.Dir, slices.Concat(env, call.Env)
	if call.Stdin != "" {
		cmd.Stdin = strings.NewReader(call.Stdin)
	}
	return cmd
}

func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout bytes.Buffer
	var stderr proc.Tail
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// A credential daemon or an ssh master that git started may keep its output open.
	if err := proc.Run(cmd); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", processFailure(ctx, stderr.String(), err)
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// childEnv is the environment for git and ssh: no prompts, messages in English,
// and nothing that points at the repository of a hook that started us.
func (c Config) childEnv() environment {
	env := slices.DeleteFunc(proc.WithoutSecrets(c.environment()), func(entry string) bool {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
			"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE",
			"GIT_CONFIG", "GIT_PREFIX", "GIT_QUARANTINE_PATH":
			return true
		case "GIT_ALLOW_PROTOCOL":
			return c.Offline
		}
		return false
	})
	env = append(env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "LC_ALL=C")
	if c.Offline {
		env = append(env, "GIT_LFS_SKIP_SMUDGE=1")
	}
	if environment(env).get("SSH_ASKPASS_REQUIRE") == "" {
		env = append(env, "SSH_ASKPASS_REQUIRE=never")
	}
	return env
}

// networkEnv bounds how long git waits for a silent host.
func (e *Endpoint) networkEnv(dir string) environment {
	env := e.config.childEnv()
	if _, set := e.settings.http(e.at, "lowspeedtime"); !set && env.get("GIT_HTTP_LOW_SPEED_TIME") == "" {
		env = append(env, "GIT_HTTP_LOW_SPEED_LIMIT=1", fmt.Sprintf("GIT_HTTP_LOW_SPEED_TIME=%.0f", stallTimeout.Seconds()))
	}
	if !e.mayChooseSSH(dir) {
		env = append(env, "GIT_SSH_COMMAND=ssh "+strings.Join(unattendedSSH(), " "))
	}
	return env
}

// mayChooseSSH reports whether the user may have an ssh command of their own for
// git in dir, which GIT_SSH_COMMAND would override.
func (e *Endpoint) mayChooseSSH(dir string) bool {
	all := slices.Clone(e.settings)
	_ = all.read(e.env, filepath.Join(dir, ".git", "config"), 0) // git reports a bad one
	return e.env.get("GIT_SSH_COMMAND", "GIT_SSH") != "" || slices.ContainsFunc(all, func(s setting) bool {
		return s.key == "core.sshcommand" || strings.HasPrefix(s.key, "includeif.")
	})
}

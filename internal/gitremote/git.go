package gitremote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/proc"
)

// A Call is one run of the system's git. Put "--" or "--end-of-options" before
// any argument that a user chose.
type Call struct {
	Dir  string
	Args []string
	Env  []string // added to the environment
	// Settings are like -c, but show in no argument list.
	Settings gitconfig.Settings
	// NoToken leaves git to its own credentials.
	NoToken bool
	// Stdin may be nil. If Stdout is set, it gets the output, and none is returned.
	Stdin  io.Reader
	Stdout io.Writer
}

// HasGit reports whether git is installed.
func HasGit() bool {
	_, err := exec.LookPath("git")
	return err == nil
}

// OfflineGit runs git without a terminal, a token or the network, and returns its
// output without the last line break. Git and its children end with ctx.
func OfflineGit(ctx context.Context, config Config, call Call) (string, error) {
	// GIT_ALLOW_PROTOCOL=file would let a submodule name a local directory.
	for _, protocol := range []string{"http", "https", "ssh", "git"} {
		call.Args = append([]string{"-c", "protocol." + protocol + ".allow=never"}, call.Args...)
	}
	env := slices.DeleteFunc(config.childEnv(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_ALLOW_PROTOCOL=")
	})
	return output(ctx, gitCommand(ctx, append(env, "GIT_LFS_SKIP_SMUDGE=1"), call), new(proc.Tail), login{})
}

// Git is like [OfflineGit] for a command that speaks to this repository's host.
// The token travels in git's environment. If the host refuses it, git runs again with
// its own credentials. For a call with Stdin, that is left to [giterr.Retry].
func (e *Endpoint) Git(ctx context.Context, call Call) (string, error) {
	if err := e.Unavailable(); err != nil {
		return "", err
	}
	if e.config.Offline { // a local repository, whose submodules may not be
		return OfflineGit(ctx, e.config, call)
	}
	if call.connects() {
		defer e.awaitMaster(ctx)()
	}
	var noAccess error // the host knew the token, and refused it; this says more than a later refusal
	for {
		out, mayMend, err := e.tryGit(ctx, call)
		switch {
		case !mayMend && giterr.IsRefusal(err):
			return "", cmp.Or(noAccess, err)
		case !mayMend:
			return out, err
		case call.Stdin != nil:
			return "", giterr.Retryable(err)
		case giterr.IsRefusal(err) && !giterr.IsLoginRejected(err):
			noAccess = err
		}
	}
}

// tryGit runs git once. mayMend is true if the next try will reach the host in another way.
func (e *Endpoint) tryGit(ctx context.Context, call Call) (out string, mayMend bool, err error) {
	way, header := loginOfGit, ""
	if !call.NoToken {
		way, header = e.gitLoginFor(ctx)
	}
	knewRedirect := e.wasRedirected()
	cmd := gitCommand(ctx, e.networkEnv(call.Dir), e.withLogin(call, way, header))
	defer proc.NewTether(cmd).Release() // git's transport helpers do not end with git
	var stderr proc.Tail
	out, err = output(ctx, cmd, &stderr, basicLogin(e.login))
	if moved, notURL := parseAddress(giterr.RedirectedTo(stderr.String())); notURL == nil {
		TrailOf(ctx).Add(moved.String())
	}
	if err == nil && e.IsHTTP() && giterr.EmptyRepository.In(stderr.String()) {
		// Git takes a short web page for a repository without refs.
		if err := e.askForRefs(ctx); !e.OnlyGitCanLogIn() {
			return out, false, err
		}
	}
	if isOwn := (Repo{URL: giterr.FailedURL(err)}).Key() == (Repo{URL: e.URL}).Key(); !isOwn {
		return out, false, err // a success, or a failure of something else, such as a submodule
	}
	if giterr.IsRedirect(err) && e.config.Sources != nil && !knewRedirect {
		// In process, the source policy sees each step.
		if err := e.askForRefs(ctx); err != nil {
			return "", false, err
		}
	}
	return "", e.giveUp(way, err) || !knewRedirect && e.wasRedirected(), err
}

func (e *Endpoint) askForRefs(ctx context.Context) error {
	answer, err := e.Do(ctx, Request{})
	if err != nil {
		return giterr.InPlaceOfRefs(err)
	}
	return answer.Close()
}

func gitCommand(ctx context.Context, env []string, call Call) *exec.Cmd {
	cmd := proc.Command(ctx, "git", call.Args...)
	cmd.Dir, cmd.Env = call.Dir, slices.Concat(env, call.Env)
	if call.Settings != nil {
		cmd.Env = append(cmd.Env, gitconfig.Env(cmd.Env).ParameterVariable(call.Settings))
	}
	cmd.Stdin, cmd.Stdout = call.Stdin, call.Stdout
	return cmd
}

// output keeps the login that was sent out of its error.
func output(ctx context.Context, cmd *exec.Cmd, stderr *proc.Tail, sent login) (string, error) {
	var stdout bytes.Buffer
	cmd.Stderr = stderr
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	err := proc.Run(cmd)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a credential daemon or an ssh master keeps the output open
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case ctx.Err() != nil:
		return "", giterr.Transient(ctx.Err())
	}
	return "", giterr.FromGit(sent.removeFrom(stderr.String()), err)
}

// childEnv is the environment for git and ssh: no prompts, messages in English,
// and nothing that points at the repository of a hook that started us.
func (c Config) childEnv() []string {
	env := slices.DeleteFunc(proc.WithoutSecrets(c.env()), func(variable string) bool {
		switch name, _, _ := strings.Cut(variable, "="); name {
		case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
			"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE",
			"GIT_CONFIG", "GIT_PREFIX", "GIT_QUARANTINE_PATH":
			return true
		}
		return false
	})
	env = append(env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "LC_ALL=C")
	if gitconfig.Env(env).Get("SSH_ASKPASS_REQUIRE") == "" {
		env = append(env, "SSH_ASKPASS_REQUIRE=never")
	}
	return env
}

// networkEnv bounds how long git waits for a silent host.
func (e *Endpoint) networkEnv(dir string) []string {
	env := e.config.childEnv()
	if _, isSet := e.httpSetting("lowspeedtime"); !isSet && e.env.Get("GIT_HTTP_LOW_SPEED_TIME") == "" {
		env = append(env, "GIT_HTTP_LOW_SPEED_LIMIT=1", fmt.Sprint("GIT_HTTP_LOW_SPEED_TIME=", stallTimeout.Seconds()))
	}
	return append(env, e.sshVariables(dir)...)
}

// connects reports whether git is sure to ask the host. In a partial clone, any command may.
func (c Call) connects() bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool { return arg == "clone" || arg == "fetch" })
}

package gitremote

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/proc"
)

// askHelpers gets a login from git's credential helpers or its askpass program,
// or returns nil. It never has them store or erase one.
func (e *Endpoint) askHelpers(ctx context.Context, target address) *url.Userinfo {
	user := ""
	if target.origin() == e.address.origin() {
		user = e.helperUser()
	}
	if !HasGit() {
		return e.askProgram(ctx, target)
	}
	question := "url=" + target.String() + "\n"
	if user != "" {
		question += "username=" + user + "\n"
	}
	// The root directory is in no repository, whose settings could name a helper.
	call := Call{Dir: string(os.PathSeparator), Args: []string{"credential", "fill"}}
	cmd := gitCommand(ctx, e.config.childEnv(), call)
	cmd.Stdin = strings.NewReader(question)
	answer, err := output(ctx, cmd)
	if err != nil {
		return nil
	}
	fields := map[string]string{}
	for line := range strings.SplitSeq(answer, "\n") {
		key, value, _ := strings.Cut(line, "=")
		fields[key] = value
	}
	return url.UserPassword(fields["username"], fields["password"])
}

// helperUser is the name in https://NAME@host. It is told to helpers only: an
// askpass program would get it as an argument, and it may be a token.
func (e *Endpoint) helperUser() string {
	if _, hasPassword := e.address.login.Password(); hasPassword || e.askpass() != "" {
		return ""
	}
	return e.address.login.Username()
}

func (e *Endpoint) askpass() string {
	return cmp.Or(e.env.Get("GIT_ASKPASS"), e.settings.Get("core.askpass"), e.env.Get("SSH_ASKPASS"))
}

// askProgram puts git's two questions to the askpass program.
func (e *Endpoint) askProgram(ctx context.Context, target address) *url.Userinfo {
	var answers []string
	for _, what := range []string{"Username", "Password"} {
		cmd := proc.Command(ctx, e.askpass(), what+" for '"+target.origin()+"': ")
		cmd.Env = e.config.childEnv()
		out, err := cmd.Output()
		if err != nil {
			return nil
		}
		line, _, _ := strings.Cut(string(out), "\n")
		answers = append(answers, strings.TrimSuffix(line, "\r"))
	}
	return url.UserPassword(answers[0], answers[1])
}

// loginHelper is a credential helper that answers from its environment, with
// the shell's built-in printf.
const loginHelper = `!f() { test "$1" != get || ` +
	`printf 'username=%s\npassword=%s\n' "$SKILLDRIVER_LOGIN_USER" "$SKILLDRIVER_LOGIN_PASSWORD"; }; f`

// withLogin gives the system's git the first login, for this origin only. The
// user's helpers are switched off there, or git would have them store it.
func (e *Endpoint) withLogin(call Call) Call {
	scope := "credential." + e.address.origin()
	password, _ := e.login.Password()
	call.Args = slices.Concat([]string{"-c", scope + ".helper=", "-c", scope + ".helper=" + loginHelper}, call.Args)
	call.Env = slices.Concat(call.Env, []string{
		"SKILLDRIVER_LOGIN_USER=" + e.login.Username(), "SKILLDRIVER_LOGIN_PASSWORD=" + password,
	})
	return call
}

// withUser tells git's helpers the URL's user name, if it has one.
func (e *Endpoint) withUser(call Call) Call {
	if user := e.helperUser(); user != "" {
		call.Env = slices.Concat(call.Env, e.env.SettingVariables("credential."+e.address.origin()+".username", user))
	}
	return call
}

package gitremote

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strings"

	"github.com/skilldriver/skilldriver/internal/proc"
)

// helperLogin gets a login from git's credential helpers or its askpass program, if
// they have one. They are asked once for all the repositories that are alike to them.
func (t *transport) helperLogin(ctx context.Context, target address, challenges []string) login {
	t.mu.Lock()
	answer, asked := t.helped[target.origin()]
	t.mu.Unlock()
	e := t.endpoint
	if asked || !e.mayAskHelpers(target) {
		return answer
	}
	defer WaitForHelper(ctx)()
	answer = e.host.askOnce(ctx, e.helperScope(target), func() login { return e.askHelpers(ctx, target, challenges) })
	if ctx.Err() == nil {
		t.mu.Lock()
		t.helped[target.origin()] = answer
		t.mu.Unlock()
	}
	return answer
}

// helperScope is equal for the repositories that helpers cannot tell apart. Git tells
// them no path, unless useHttpPath is set, but it may choose them by the path.
func (e *Endpoint) helperScope(target address) string {
	scope := target.origin() + " " + e.helperUser()
	for _, setting := range e.settings {
		rest, isCredential := strings.CutPrefix(setting.Key, "credential.")
		hasPath := strings.Contains(strings.NewReplacer("://", "", "/.", ".").Replace(rest), "/")
		if isCredential && (hasPath || strings.HasSuffix(rest, "usehttppath")) {
			return scope + " " + target.path
		}
	}
	return scope
}

// askHelpers never has the helpers store or erase a login. See git-credential(1).
func (e *Endpoint) askHelpers(ctx context.Context, target address, challenges []string) login {
	if !HasGit() {
		return basicLogin(e.askProgram(ctx, target))
	}
	// Git before 2.46 ignores the capability, which lets a helper answer with a scheme such as Bearer.
	// It stands after the URL, which resets all before it.
	question := "url=" + target.String() + "\ncapability[]=authtype\n"
	if user := e.helperUser(); user != "" && target.origin() == e.address.origin() {
		question += "username=" + user + "\n"
	}
	for _, challenge := range challenges {
		question += "wwwauth[]=" + challenge + "\n"
	}
	// The root directory is in no repository, whose settings could name a helper.
	call := Call{Dir: string(os.PathSeparator), Args: []string{"credential", "fill"}}
	call.Stdin = strings.NewReader(question)
	answer, err := output(ctx, gitCommand(ctx, e.config.childEnv(), call), new(proc.Tail), login{})
	if err != nil {
		return login{}
	}
	fields := map[string]string{}
	for line := range strings.SplitSeq(answer, "\n") {
		key, value, _ := strings.Cut(line, "=")
		fields[key] = value
	}
	if secret := fields["credential"]; secret != "" {
		return login{header: fields["authtype"] + " " + secret, secret: secret}
	}
	return basicLogin(url.UserPassword(fields["username"], fields["password"]))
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

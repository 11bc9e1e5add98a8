package gitremote

import (
	"context"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
)

// A gitLogin is a way to let the system's git in. They are tried in this order.
type gitLogin int32

const (
	// loginAtOnce sends a login with the first request. That saves a round trip, and
	// hosts throttle requests without one. Git would send it on after a redirect, so it follows none.
	loginAtOnce gitLogin = iota
	// loginOnDemand gives git the token when the host asks for one.
	loginOnDemand
	// loginOfGit leaves it to git and the user's helpers.
	loginOfGit
)

// gitLoginFor returns the way to try now, and for loginAtOnce the Authorization header.
// It goes by what requests in process have found out.
func (e *Endpoint) gitLoginFor(ctx context.Context) (way gitLogin, header string) {
	way = gitLogin(e.gitLogin.Load())
	if way == loginOfGit || !e.IsHTTP() {
		return loginOfGit, ""
	}
	t := e.http
	hasOwnHeader := t.headers.Get("Authorization") != ""
	if way == loginAtOnce && !e.wasRedirected() && !hasOwnHeader {
		header = t.firstLogin(ctx).header
	}
	switch {
	case header != "":
		return loginAtOnce, header
	case e.login != nil:
		return loginOnDemand, ""
	}
	return loginOfGit, ""
}

// wasRedirected reports whether a request in process found the repository at another URL.
func (e *Endpoint) wasRedirected() bool {
	if e.http == nil {
		return false
	}
	e.http.mu.Lock()
	defer e.http.mu.Unlock()
	return e.http.base != "" && e.http.base != e.URL
}

func (t *transport) firstLogin(ctx context.Context) login {
	for _, source := range t.loginSources(ctx, t.endpoint.address) {
		if first, found := source(nil); found {
			return first
		}
	}
	return login{}
}

// giveUp moves on from a way of logging in, and reports whether another may mend err.
func (e *Endpoint) giveUp(way gitLogin, err error) bool {
	switch {
	case giterr.IsRefusal(err) && way != loginOfGit:
		e.gitLogin.Store(int32(loginOfGit))
	case giterr.IsRedirect(err) && way == loginAtOnce:
		e.gitLogin.CompareAndSwap(int32(loginAtOnce), int32(loginOnDemand))
	default:
		return false
	}
	return true
}

// tokenHelper is a credential helper that answers from its environment, with
// the shell's built-in printf.
const tokenHelper = `!f() { test "$1" != get || ` +
	`printf 'username=%s\npassword=%s\n' "$SKILLDRIVER_LOGIN_USER" "$SKILLDRIVER_LOGIN_PASSWORD"; }; f`

// withLogin puts a login into git's environment, for this origin only.
func (e *Endpoint) withLogin(call Call, way gitLogin, header string) Call {
	scope := "credential." + e.address.origin()
	settings := e.redirectSettings()
	if e.hasEmptyLogin() && (way == loginOfGit || e.login == nil) {
		settings = append(settings, gitconfig.Setting{Key: "http." + e.address.origin() + ".emptyAuth", Value: "true"})
	}
	if way == loginAtOnce {
		settings = append(settings, e.headerSettings(header)...)
	}
	if way != loginOfGit && e.login != nil {
		// Submodules and LFS ask for it. The user's helpers are switched off, or git would have them store it.
		password, _ := e.login.Password()
		call.Args = slices.Concat([]string{"-c", scope + ".helper=", "-c", scope + ".helper=" + tokenHelper}, call.Args)
		call.Env = slices.Concat(call.Env, []string{
			"SKILLDRIVER_LOGIN_USER=" + e.login.Username(), "SKILLDRIVER_LOGIN_PASSWORD=" + password,
		})
	} else if user := e.helperUser(); user != "" && !call.NoToken { // the name may be a token
		settings = append(settings, gitconfig.Setting{Key: scope + ".username", Value: user})
	}
	call.Env = slices.Concat(call.Env, e.env.SettingVariables(settings))
	return call
}

func (e *Endpoint) headerSettings(authorization string) gitconfig.Settings {
	headers := append([]string{""}, e.extraHeaders()...) // an empty one drops those before it
	settings := gitconfig.Settings{{Key: "http." + e.URL + ".followRedirects", Value: "false"}}
	for _, header := range append(headers, "Authorization: "+authorization) {
		settings = append(settings, gitconfig.Setting{Key: "http." + e.URL + ".extraHeader", Value: header})
	}
	// Git LFS would send it beside the one that the host gives for each file, which hosts reject.
	lfs := strings.TrimSuffix(e.URL, ".git") + ".git/info/lfs"
	for _, header := range headers {
		settings = append(settings, gitconfig.Setting{Key: "http." + lfs + ".extraHeader", Value: header})
	}
	return settings
}

// redirectSettings keep git from following a redirect that the source policy has not seen.
func (e *Endpoint) redirectSettings() gitconfig.Settings {
	if e.config.Sources == nil && e.config.namer == nil {
		return nil
	}
	settings := gitconfig.Settings{{Key: "http.followRedirects", Value: "false"}}
	for _, setting := range e.settings {
		if _, matches := setting.Subsection("http", "followredirects"); matches {
			settings = append(settings, gitconfig.Setting{Key: setting.Key, Value: "false"})
		}
	}
	if e.wasRedirected() && e.config.namer == nil {
		settings = append(settings, gitconfig.Setting{Key: "http." + e.URL + ".followRedirects", Value: "initial"})
	}
	return settings
}

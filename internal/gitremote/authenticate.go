package gitremote

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// A login is what a request presents. The zero value is none.
type login struct {
	header string // the value of Authorization
	secret string
	// isStored is true of a login from ~/.netrc or from git's helpers.
	isStored bool
}

func basicLogin(user *url.Userinfo) login {
	if user == nil {
		return login{}
	}
	password, _ := user.Password()
	encoded := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
	return login{header: "Basic " + encoded, secret: cmp.Or(password, user.Username())}
}

func asStored(l login) (_ login, found bool) {
	l.isStored = true
	return l, l.header != ""
}

// removeFrom is for the words of a host, which may quote what it was sent.
func (l login) removeFrom(words string) string {
	// A short one may be a user's name, or part of any word.
	const shortestToken = 8
	if len(l.secret) < shortestToken {
		return words
	}
	return strings.NewReplacer(l.header, "…", l.secret, "…").Replace(words)
}

// A loginSource gives a login, if it has one. challenges are those of the host's latest 401.
type loginSource func(challenges []string) (l login, found bool)

func fixed(l login) loginSource { return func([]string) (login, bool) { return l, true } }

// loginSources returns what to try, in order. After the token comes no login, since an
// expired token must not hide a public repository, and then what git would find.
func (t *transport) loginSources(ctx context.Context, target address) []loginSource {
	e := t.endpoint
	stored := []loginSource{
		func([]string) (login, bool) { return asStored(basicLogin(e.netrcLogin(target))) },
		func(challenges []string) (login, bool) { return asStored(t.helperLogin(ctx, target, challenges)) },
	}
	var sources []loginSource
	t.mu.Lock()
	if accepted, found := t.accepted[target.origin()]; found {
		sources = append(sources, fixed(accepted))
	}
	t.mu.Unlock()
	switch {
	case target.origin() != e.address.origin():
	case e.login != nil:
		sources = append(sources, fixed(basicLogin(e.login)))
	case e.Habits().WantsLogin:
		sources = append(sources, stored...)
	}
	return append(append(sources, fixed(login{})), stored...)
}

// authenticate sends a request until the host takes a login or none is left.
func (t *transport) authenticate(ctx context.Context, base string, request Request) (*http.Response, error) {
	target, err := parseAddress(base)
	if err != nil {
		return nil, permanent(fmt.Errorf("redirected to a bad URL: %w", err))
	}
	var last statusError
	var noAccess error // the host knew a login, and refused it; this says more than a later 401
	tried := map[string]bool{}
	for _, source := range t.loginSources(ctx, target) {
		as, found := source(last.challenges)
		if !found || tried[as.header] {
			continue
		}
		tried[as.header] = true
		resp, err := t.send(ctx, base, target, request, as)
		if err == nil {
			t.note(resp, base, target, as)
			return resp, nil
		}
		hasStatus := errors.As(err, &last)
		isRefusal := request.asksForRefs() && giterr.IsRefusal(giterr.InPlaceOfRefs(err))
		switch {
		case hasStatus && last.status == http.StatusUnauthorized:
		case isRefusal && as.header != "":
			noAccess = cmp.Or(noAccess, err)
		default:
			return nil, cmp.Or(noAccess, err)
		}
	}
	t.offersGitsSchemes.Store(noAccess == nil && hasGitsSchemes(last.challenges))
	return nil, cmp.Or(noAccess, ctx.Err(), error(last))
}

// note keeps what an answer with the status 200 shows about the host.
func (t *transport) note(resp *http.Response, base string, target address, as login) {
	if resp.StatusCode != http.StatusOK {
		return
	}
	t.mu.Lock()
	t.base, t.accepted[target.origin()] = base, as
	t.mu.Unlock()
	e := t.endpoint
	if target.origin() != e.address.origin() {
		return
	}
	e.Learn(func(habits *Habits) {
		habits.HTTP1 = resp.TLS != nil && resp.ProtoMajor == 1
		habits.Public = e.host.isPublic.Load()
		if !strings.HasSuffix(e.URL, ".git") {
			habits.AddsSuffix = base == e.URL+".git"
		}
		if e.login == nil {
			habits.WantsLogin = as.isStored
		}
	})
}

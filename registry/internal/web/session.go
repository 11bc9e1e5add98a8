package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// The cookie holds a session, never the token, and the database holds the session's hash.
// So any replica can serve it, and revoking the token ends it.
const (
	cookieName      = "skilldriver_session"
	sessionLifetime = 12 * time.Hour
)

// signInForm is the data of the sign-in page.
type signInForm struct {
	// Next is where the human was going.
	Next   string
	Notice string
}

func signInPage(v *visit) error {
	form := signInForm{Next: v.Query("next")}
	if v.Query("lost") != "" {
		form.Notice = "Your sign-in had ended, so your decision was not recorded. Sign in, and decide again."
	}
	return v.render(http.StatusOK, "signin", "Sign in", form)
}

// toSignIn keeps the human's place. For a form, that is the page which shows it again.
func (v *visit) toSignIn() redirect {
	if v.r.Method != http.MethodPost {
		if v.r.URL.Path == "/" {
			return "/signin"
		}
		return redirect("/signin?" + url.Values{"next": {v.r.URL.RequestURI()}}.Encode())
	}
	place := v.r.URL.RequestURI()
	switch {
	case v.r.URL.Path == "/signout":
		return "/signin"
	case strings.HasPrefix(place, "/approvals/"):
		place = path.Dir(v.r.URL.EscapedPath())
	}
	return redirect("/signin?" + url.Values{"next": {place}, "lost": {"1"}}.Encode())
}

// onThisSite returns place, or the first page if place could lead to another site.
func onThisSite(place string) redirect {
	_, err := url.Parse(place) // it refuses control characters, which a browser would drop
	isPath := strings.HasPrefix(place, "/") && !strings.HasPrefix(place, "//")
	if err != nil || !isPath || strings.Contains(place, `\`) { // to a browser, a backslash is a slash
		return "/"
	}
	return redirect(place)
}

func (s *Site) signIn(v *visit) error {
	c, err := s.DB.Authenticate(v.r.Context(), strings.TrimSpace(v.r.PostFormValue("token")))
	if limited := s.Throttle.Check(v.r, c); limited != nil {
		return limited
	}
	form := signInForm{Next: v.r.PostFormValue("next")}
	switch code := skills.CodeOf(err); {
	case code == skills.CodeUnauthorized || code == skills.CodeTokenRevoked:
		form.Notice = "That token is unknown, has expired or was revoked."
		return v.render(http.StatusUnauthorized, "signin", "Sign in", form)
	case err != nil:
		return err
	case c.Human.ID == "":
		form.Notice = "That is an agent’s token. Sign in with your own."
		return v.render(http.StatusForbidden, "signin", "Sign in", form)
	}
	err = s.DB.WriteAs(v.r.Context(), c, func(tx *store.Tx, c *store.Caller) error {
		v.session, err = tx.StartSession(c, sessionLifetime)
		return err
	})
	if err != nil {
		return err
	}
	v.setCookie(v.session, int(sessionLifetime.Seconds()))
	return onThisSite(form.Next)
}

func (s *Site) signOut(v *visit) error {
	err := s.DB.WriteAs(v.r.Context(), v.Caller, func(tx *store.Tx, _ *store.Caller) error {
		return tx.EndSession(v.session)
	})
	if err != nil {
		return err
	}
	v.setCookie("", -1)
	return redirect("/signin")
}

func (v *visit) setCookie(value string, maxAge int) {
	// Behind a proxy that does not say so, the browser's Origin still tells of TLS.
	isProxiedTLS := v.r.Header.Get("X-Forwarded-Proto") == "https" ||
		strings.HasPrefix(v.r.Header.Get("Origin"), "https://")
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: value, MaxAge: maxAge, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || isProxiedTLS,
	})
}

func (v *visit) hasFormToken() bool {
	return subtle.ConstantTimeCompare([]byte(v.r.PostFormValue("csrf")), []byte(v.CSRF)) == 1
}

// signedIn lets only a human with a session through, and a POST only with that session's form token.
func (s *Site) signedIn(next func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		cookie, err := v.r.Cookie(cookieName)
		if err != nil {
			return v.toSignIn()
		}
		c, err := s.DB.Session(v.r.Context(), cookie.Value)
		if limited := s.Throttle.Check(v.r, c); limited != nil {
			return limited
		}
		if skills.CodeOf(err) == skills.CodeUnauthorized {
			return v.toSignIn()
		} else if err != nil {
			return err
		}
		sum := sha256.Sum256([]byte("form token of " + cookie.Value))
		v.Caller, v.session, v.CSRF = c, cookie.Value, hex.EncodeToString(sum[:])
		if v.r.Method == http.MethodPost && !v.hasFormToken() {
			return skills.Errorf(skills.CodeForbidden,
				"the form is out of date, so nothing was changed; go back, reload the page and try again")
		}
		return next(v)
	}
}

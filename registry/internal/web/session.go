package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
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

func (s *Site) signIn(v *visit) error {
	c, err := s.DB.Authenticate(v.r.Context(), strings.TrimSpace(v.r.PostFormValue("token")))
	if limited := s.Throttle.Check(v.r, c); limited != nil {
		return limited
	}
	switch code := skills.CodeOf(err); {
	case code == skills.CodeUnauthorized || code == skills.CodeTokenRevoked:
		return v.render(http.StatusUnauthorized, "signin", "Sign in", "That token is unknown or was revoked.")
	case err != nil:
		return err
	case c.Human.ID == "":
		return v.render(http.StatusForbidden, "signin", "Sign in", "That is an agent’s token. Sign in with your own.")
	}
	err = s.DB.Write(v.r.Context(), c.Workspace.ID, c.ID(), func(tx *store.Tx) error {
		v.session, err = tx.StartSession(c, sessionLifetime)
		return err
	})
	if err != nil {
		return err
	}
	v.setCookie(v.session, int(sessionLifetime.Seconds()))
	return v.redirect("/")
}

func (s *Site) signOut(v *visit) error {
	err := s.DB.Write(v.r.Context(), v.Caller.Workspace.ID, v.Caller.ID(), func(tx *store.Tx) error {
		return tx.EndSession(v.session)
	})
	if err != nil {
		return err
	}
	v.setCookie("", -1)
	return v.redirect("/signin")
}

func (v *visit) setCookie(value string, maxAge int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: value, MaxAge: maxAge, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https",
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
			return v.redirect("/signin")
		}
		c, err := s.DB.Session(v.r.Context(), cookie.Value)
		if limited := s.Throttle.Check(v.r, c); limited != nil {
			return limited
		}
		if skills.CodeOf(err) == skills.CodeUnauthorized {
			return v.redirect("/signin")
		} else if err != nil {
			return err
		}
		sum := sha256.Sum256([]byte("form token of " + cookie.Value))
		v.Caller, v.session, v.CSRF = c, cookie.Value, hex.EncodeToString(sum[:])
		if v.r.Method == http.MethodPost && !v.hasFormToken() {
			return skills.Errorf(skills.CodeForbidden, "the form is out of date; reload the page and try again")
		}
		return next(v)
	}
}

package gitremote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
)

// typedOrToken prefers a password in the URL to the token. A user name alone is
// tried too, since GitHub takes a token in that place.
func (e *Endpoint) typedOrToken(ctx context.Context) (*url.Userinfo, error) {
	typed := e.address.login
	if e.hasEmptyLogin() {
		typed = nil
	}
	if _, hasPassword := typed.Password(); hasPassword || e.config.Token == nil || !e.trusts(e.address) {
		return typed, nil
	}
	token, err := e.config.Token(ctx, e.tokenFor)
	if err == nil && strings.ContainsFunc(token, unicode.IsControl) {
		err = errors.New("the token holds a line break or another control character")
	}
	switch {
	case err != nil:
		return nil, giterr.New(giterr.ErrNoToken, err)
	case token == "":
		return typed, nil
	}
	return url.UserPassword(cmp.Or(typed.Username(), e.tokenUser(token)), token), nil
}

// hasEmptyLogin is true of https://:@host, with which git logs in by a Kerberos ticket or as the user of Windows.
func (e *Endpoint) hasEmptyLogin() bool { return e.address.login.String() == ":" }

// tokenUser is the user name that a host expects beside a token. Most take any.
func (e *Endpoint) tokenUser(token string) string {
	host := strings.ToLower(e.address.host)
	switch {
	case strings.HasPrefix(token, "glcbt-"), token == e.env.Get("CI_JOB_TOKEN"):
		return "gitlab-ci-token"
	case strings.HasPrefix(token, "ATAT"): // an Atlassian API token
		return "x-bitbucket-api-token-auth"
	case host == "bitbucket.org":
		return "x-token-auth"
	case strings.HasPrefix(host, "gitlab."):
		return "oauth2"
	}
	return "x-access-token"
}

// credentialBytes tells the credentials of one cache apart, and is too short to
// single out a password among billions of guesses.
const credentialBytes = 4

// Credential returns a digest of all that a request could present to the host,
// or "" if the token function failed. It makes no request and starts no process.
//
// What a credential helper or ssh would answer cannot be known that way. They
// count by their settings and by whose files they read.
func (e *Endpoint) Credential() string {
	var parts []string
	switch {
	case e.tokenErr != nil:
		return ""
	case e.IsHTTP():
		parts = append(e.helperIdentity(), e.login.String(), e.tlsFile("GIT_SSL_CERT", "sslcert"))
		parts = append(parts, e.extraHeaders()...)
		if emptyAuth, _ := e.httpSetting("emptyauth"); gitconfig.IsTrue(emptyAuth) || e.hasEmptyLogin() {
			parts = append(parts, e.env.Get("KRB5CCNAME"), strconv.Itoa(os.Getuid()))
		}
		if files := e.netrcLogin(e.address).String() + e.cookieFile(); files != "" {
			parts = append(parts, files)
		}
	case e.address.scheme == "ssh":
		// SSH_AUTH_SOCK does not count, as the same agent has a new socket in each session.
		parts = []string{e.address.user, cmp.Or(e.sshCommand(), e.env.Get("GIT_SSH")), strconv.Itoa(os.Getuid())}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q", e.address.origin(), parts))
	return hex.EncodeToString(sum[:credentialBytes])
}

func (e *Endpoint) helperIdentity() []string {
	var parts []string
	for _, setting := range e.settings {
		if strings.HasPrefix(setting.Key, "credential.") {
			parts = append(parts, setting.Key, setting.Value)
		}
	}
	if len(parts) == 0 && e.askpass() == "" {
		return nil
	}
	return append(parts, e.askpass(), e.env.Home())
}

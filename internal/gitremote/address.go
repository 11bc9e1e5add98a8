package gitremote

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxAddress bounds a repository's name or URL, in bytes.
const maxAddress = 8 << 10

// An address is a clone URL in any of the forms that git knows.
type address struct {
	scheme           string // http, https, ssh, git or file
	scp              bool   // written as [user@]host:path
	user             string // for ssh
	host, port, path string
	login            *url.Userinfo // for HTTP; either half can be a secret
}

func defaultPort(scheme string) string {
	switch scheme {
	case "http":
		return "80"
	case "https":
		return "443"
	case "ssh":
		return "22"
	}
	return "9418"
}

// isAddress tells a URL or a path from OWNER/REPO.
func isAddress(s string) bool { return isPath(s) || strings.Contains(s, ":") }

func isPath(s string) bool {
	first, _, hasSlash := strings.Cut(filepath.ToSlash(s), "/")
	return filepath.IsAbs(s) || first == "" && hasSlash || first == "." || first == ".." || first == "~"
}

// parseAddress never quotes its input in an error.
func parseAddress(s string) (a address, err error) {
	switch {
	case len(s) > maxAddress:
		return a, fmt.Errorf("it is longer than %d bytes", maxAddress)
	case isPath(s):
		a.scheme = "file"
		a.path, err = filepath.Abs(s)
	case strings.Contains(s, "://"):
		a, err = parseURL(s)
	default:
		a, err = parseSCP(s)
	}
	if err != nil {
		return a, err
	}
	return a, a.validate()
}

func parseURL(s string) (address, error) {
	u, err := url.Parse(s)
	if err != nil || u.RawQuery != "" || u.Fragment != "" || u.Opaque != "" {
		return address{}, errors.New("it is not a clone URL (in a password, write / # ? % as %2F %23 %3F %25)")
	}
	a := address{scheme: u.Scheme, host: u.Hostname(), port: u.Port(), path: u.Path}
	switch u.Scheme {
	case "http", "https":
		a.login = u.User
	case "ssh", "git+ssh", "ssh+git":
		a.scheme, a.user = "ssh", u.User.Username()
	case "git":
	case "file":
		if filepath.IsAbs(strings.TrimPrefix(a.path, "/")) { // file:///C:/dir
			a.path = a.path[1:]
		}
		if a.host != "" && a.host != "localhost" || a.path == "" {
			return a, errors.New("a file URL needs an absolute path, as in file:///srv/git/app.git")
		}
		return address{scheme: "file", path: filepath.Clean(a.path)}, nil
	default:
		return a, errors.New("its scheme is not https, http, ssh, git or file")
	}
	if a.port == defaultPort(a.scheme) {
		a.port = ""
	}
	return a, nil
}

func parseSCP(s string) (address, error) {
	a := address{scheme: "ssh", scp: true}
	if user, rest, ok := strings.Cut(s, "@"); ok && !strings.ContainsAny(user, ":/") {
		a.user, s = user, rest
	}
	separator := ":"
	if rest, ok := strings.CutPrefix(s, "["); ok {
		s, separator = rest, "]:"
	}
	var ok bool
	a.host, a.path, ok = strings.Cut(s, separator)
	// An @ in the first segment is user:password@host without its scheme.
	first, _, _ := strings.Cut(a.path, "/")
	if !ok || strings.HasPrefix(a.path, ":") || strings.Contains(first, "@") {
		return a, errors.New("write OWNER/REPO, a URL with its scheme, or USER@HOST:PATH")
	}
	return a, nil
}

func (a address) validate() error {
	password, _ := a.login.Password()
	all := a.user + a.host + a.path + a.login.Username() + password
	if strings.ContainsFunc(all, unicode.IsControl) || !utf8.ValidString(all) {
		return errors.New("it holds a control character or is not UTF-8")
	}
	if a.scheme == "file" {
		return nil
	}
	for _, part := range []string{a.user, a.host, a.path} {
		if strings.HasPrefix(part, "-") {
			return errors.New("its user, host or path starts with a dash")
		}
	}
	validHost := a.host != "" && isWord(a.host, "._-") || net.ParseIP(a.host) != nil
	if !validHost || !isWord(a.user, "._-@+") {
		return errors.New("its user or host name is not valid")
	}
	if strings.Contains("/"+a.path+"/", "/../") {
		return errors.New(`its path holds ".."`)
	}
	return nil
}

// isWord reports whether s has only letters, digits and the marks.
func isWord(s, marks string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
	})
}

func (a address) hostPort() string {
	return strings.TrimSuffix(net.JoinHostPort(a.host, a.port), ":")
}

// origin is the unit of trust for a secret.
func (a address) origin() string { return a.scheme + "://" + strings.ToLower(a.hostPort()) }

// repoPath is the path without what varies between spellings of one repository.
func (a address) repoPath() string {
	path := strings.TrimSuffix(strings.Trim(filepath.ToSlash(a.path), "/"), ".git")
	return strings.TrimRight(path, "/")
}

// String leaves out the login.
func (a address) String() string {
	switch {
	case a.scheme == "file":
		return a.path
	case a.scp && a.user != "":
		return a.user + "@" + a.hostPort() + ":" + a.path
	case a.scp:
		return a.hostPort() + ":" + a.path
	}
	u := url.URL{Scheme: a.scheme, Host: a.hostPort(), Path: a.path}
	if a.user != "" {
		u.User = url.User(a.user)
	}
	return u.String()
}

package gitremote

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// A Repo is one repository. Get one from [Config.Repo], and compare by
// [Repo.Key].
type Repo struct {
	// Name is for ids and messages: OWNER/REPO on the base host, HOST/PATH on
	// another, and the last segment of a local path.
	Name string `json:"name"`
	// URL is the clone URL or absolute path. It never holds a password.
	URL string `json:"url"`

	login *sealedLogin
}

// sealedLogin keeps what was typed into a URL where no formatting verb or
// encoder can reach it.
type sealedLogin func() *url.Userinfo

// Repo parses OWNER/REPO (OWNER may have several segments), a clone URL,
// USER@HOST:PATH, or a local path that is absolute or starts with ./, ../ or ~/.
// A user name and password in an HTTP URL are kept for requests and appear
// nowhere else, not even in the error.
func (c Config) Repo(name string) (Repo, error) {
	base, err := c.base()
	if err != nil {
		return Repo{}, fmt.Errorf("the git base is not valid: %w", err)
	}
	addr, err := c.locate(base, strings.TrimSpace(name))
	if err != nil {
		return Repo{}, fmt.Errorf("%s is not a repository: %w", quoteName(name), err)
	}
	if err := c.checkNamed(addr, !isAddress(strings.TrimSpace(name))); err != nil {
		return Repo{}, err
	}
	repo := Repo{Name: displayName(base, addr), URL: addr.String()}
	if addr.login == nil && addr.origin() == base.origin() {
		addr.login = base.login
	}
	if addr.login != nil {
		sealed := sealedLogin(func() *url.Userinfo { return addr.login })
		repo.login = &sealed
	}
	return repo, nil
}

// quoteName shows a name that did not parse, from after anything that may be a
// password.
func quoteName(name string) string {
	if at := strings.LastIndex(name, "@"); at >= 0 && strings.Contains(name[:at], ":") {
		name = "…" + name[at:]
	}
	name, _, _ = strings.Cut(name, "?")
	return fmt.Sprintf("%.200q", name)
}

func (c Config) base() (address, error) {
	base := cmp.Or(strings.TrimSpace(c.Base), DefaultBase)
	if !isAddress(base) {
		return address{}, errors.New(
			"write a URL with its scheme, such as https://git.example.com, or an absolute path")
	}
	return c.parse(base)
}

func (c Config) parse(s string) (address, error) {
	if strings.HasPrefix(s, "~/") {
		s = cmp.Or(c.env().ExpandHome(s), s)
	}
	return parseAddress(s)
}

func (c Config) locate(base address, name string) (addr address, err error) {
	if isAddress(name) {
		addr, err = c.parse(name)
		addr.path = strings.TrimRight(addr.path, "/")
	} else {
		addr, err = base.join(name)
	}
	if err != nil {
		return addr, err
	}
	dir := addr.dir()
	reserved := dir == "." || dir == ".." || strings.EqualFold(dir, ".git")
	if reserved || strings.Contains(dir, `\`) || strings.TrimSpace(addr.path) != addr.path {
		return addr, errors.New("it does not end in a repository's name")
	}
	return addr, nil
}

// join returns the address of OWNER/REPO under a base.
func (a address) join(name string) (address, error) {
	name = strings.TrimSuffix(strings.TrimRight(name, "/"), ".git")
	segments := strings.Split(name, "/")
	if len(segments) > 2 && strings.EqualFold(segments[0], a.host) {
		segments = segments[1:] // github.com/acme/kit
	}
	if len(segments) < 2 || len(name) > maxAddress {
		return a, errors.New("write OWNER/REPO, a clone URL, or a path that starts with / or ./")
	}
	// Azure DevOps allows spaces, and takes NAME.git for another repository.
	isAzure := segments[len(segments)-2] == "_git" || strings.HasPrefix(a.host, "ssh.dev.azure.")
	marks, suffix := "._-~+", ".git"
	if isAzure {
		marks, suffix = marks+" ()", ""
	}
	for _, s := range segments {
		if strings.Trim(s, ".") == "" || s[0] == '-' || !isWord(s, marks) {
			return a, errors.New("an owner or repo is letters, digits and . _ - ~ +, and does not start with a dash")
		}
	}
	if !a.scp && a.path == "" {
		a.path = "/"
	}
	plain := path.Join(a.path, path.Join(segments...))
	a.path = plain + suffix
	if a.scheme == "file" {
		if _, err := os.Stat(a.path); err != nil {
			a.path = plain // git tries it with .git as well
		}
		a.path = filepath.Clean(a.path)
	}
	return a, nil
}

func (a address) dir() string { return path.Base(a.repoPath()) }

func displayName(base, addr address) string {
	name := addr.repoPath()
	sameServer := strings.EqualFold(addr.host, base.host) && (addr.scheme != base.scheme || addr.port == base.port)
	rest, underBase := strings.CutPrefix("/"+name, strings.TrimSuffix("/"+base.repoPath(), "/")+"/")
	if sameServer && underBase {
		return rest
	}
	if addr.scheme == "file" {
		return addr.dir()
	}
	return strings.ToLower(addr.host) + "/" + name
}

// Key is the repository's identity. On a host it ignores letter case, a .git
// suffix, the user, and whether the way there is HTTPS or SSH on its usual port.
func (r Repo) Key() string {
	addr, err := parseAddress(r.URL)
	switch {
	case err != nil:
		return gitsyntax.Redact(r.URL)
	case addr.scheme == "file":
		return "/" + addr.repoPath()
	}
	return strings.ToLower(addr.hostPort() + "/" + addr.repoPath())
}

// Dir is the name of the directory that git would clone into.
func (r Repo) Dir() string {
	addr, _ := parseAddress(r.URL)
	return addr.dir()
}

// IsLocal reports whether the repository is a directory of this machine.
func (r Repo) IsLocal() bool { return isPath(r.URL) }

func (r Repo) String() string { return r.Name }

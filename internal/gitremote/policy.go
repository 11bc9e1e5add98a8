package gitremote

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// SourcePolicy says which repos, sites and OCI registries may be asked at all. A nil policy allows all.
type SourcePolicy struct {
	allow [][]sourcePattern
	deny  []sourcePattern
}

// NewSourcePolicy returns the policy under which a source must match a pattern of each allow list
// that is not empty, and no deny pattern. Without any pattern it is nil.
func NewSourcePolicy(allow [][]string, deny []string) (*SourcePolicy, error) {
	denied, err := parseSourcePatterns(deny)
	if err != nil {
		return nil, err
	}
	policy := &SourcePolicy{deny: denied}
	for _, list := range allow {
		allowed, err := parseSourcePatterns(list)
		if err != nil {
			return nil, err
		}
		if len(allowed) > 0 {
			policy.allow = append(policy.allow, allowed)
		}
	}
	if len(policy.allow)+len(policy.deny) == 0 {
		return nil, nil
	}
	return policy, nil
}

// checkRepo is [Config.CheckRepo]. An allow list judges where the request goes, which is the URL after
// git's insteadOf. A deny pattern also judges the URL as it was given.
func (p *SourcePolicy) checkRepo(c Config, repoURL string) error {
	if p == nil {
		return nil
	}
	settings, err := gitconfig.Load(c.env())
	if err != nil {
		return problem.Errorf(problem.SourceDenied, "the source policy cannot be applied: %w", err)
	}
	return p.checkRewritten(c, settings, repoURL)
}

func (p *SourcePolicy) checkRewritten(c Config, settings gitconfig.Settings, repoURL string) error {
	if p == nil {
		return nil
	}
	base := strings.TrimRight(c.baseURL(), "/")
	if !strings.HasSuffix(base, ":") {
		base += "/"
	}
	return p.check(repoURL, settings.RewriteURL(repoURL), base, settings.RewriteURL(base))
}

// checkURL is [Config.CheckURL].
func (p *SourcePolicy) checkURL(c Config, rawURL string) error {
	if p == nil {
		return nil
	}
	return p.check(rawURL, rawURL, c.baseURL())
}

// forStores returns the policy for where an allowed host keeps its files of Git LFS. No list of repos
// names those stores, and the commit fixes their content. So only deny patterns count.
func (p *SourcePolicy) forStores() *SourcePolicy {
	if p == nil {
		return nil
	}
	return &SourcePolicy{deny: p.deny}
}

func (c Config) baseURL() string {
	base, _ := c.base() // a base that is not valid has no repos
	return base.String()
}

func (p *SourcePolicy) check(givenURL, askedURL string, baseURLs ...string) error {
	given, givenIsValid := placeOf(givenURL)
	asked, askedIsValid := placeOf(askedURL)
	if !givenIsValid || !askedIsValid {
		return problem.Errorf(problem.SourceDenied, "%s is no address that the source policy can judge",
			quoteName(askedURL))
	}
	var bases []place
	for _, baseURL := range baseURLs {
		if base, ok := placeOf(baseURL); ok {
			bases = append(bases, base)
		}
	}
	subject := asked.String()
	if given.String() != subject {
		subject = fmt.Sprintf("%s, which git's insteadOf makes of %s,", asked, given)
	}
	for _, pattern := range p.deny {
		if pattern.denies(given, bases) || pattern.denies(asked, bases) {
			return problem.Errorf(problem.SourceDenied, "%s is denied by --deny-source %q", subject, pattern.text)
		}
	}
	for _, list := range p.allow {
		if !slices.ContainsFunc(list, func(pattern sourcePattern) bool { return pattern.allows(asked, bases) }) {
			return problem.Errorf(problem.SourceDenied, "%s matches no --allow-source pattern of %q", subject, list)
		}
	}
	return nil
}

// A place is an address in the one spelling that patterns are matched against.
type place struct {
	scheme string
	// host is empty for a directory of this machine, and port for the usual one of the scheme.
	host, port string
	// path is in lower case, with no slash at either end and no .git.
	path string
}

func placeOf(rawURL string) (p place, ok bool) {
	addr, err := parseAddress(rawURL)
	if u, urlErr := url.Parse(rawURL); err != nil && urlErr == nil && u.Host != "" {
		// It has a query, or a scheme that git does not know.
		addr, err = address{scheme: u.Scheme, host: u.Hostname(), port: u.Port(), path: u.Path}, nil
	}
	p = place{scheme: addr.scheme, host: plainHost(addr.host), port: plainPort(addr.scheme, addr.port)}
	p.path = plainPath(addr.path)
	return p, err == nil
}

func (p place) String() string {
	return strings.TrimSuffix(address{host: p.host, port: p.port}.hostPort()+"/"+p.path, "/")
}

// plainHost spells a host as a resolver would get it.
func plainHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	return strings.TrimRight(strings.ToLower(host), ".")
}

func plainPort(scheme, port string) string {
	port = strings.TrimLeft(port, "0")
	if scheme == "oci" {
		scheme = "https"
	}
	if port == defaultPort(scheme) {
		return ""
	}
	return port
}

func plainPath(name string) string {
	name = strings.ToLower(path.Clean("/" + strings.ReplaceAll(filepath.ToSlash(name), `\`, "/")))
	name = strings.TrimSuffix(strings.TrimSuffix(name, "/.git"), ".git")
	return strings.Trim(name, "/")
}

// mainHost drops the names under which the large hosts also serve their repos.
func mainHost(host string) string {
	label, rest, _ := strings.Cut(host, ".")
	if slices.Contains([]string{"www", "ssh", "altssh"}, label) {
		return cmp.Or(rest, host)
	}
	return host
}

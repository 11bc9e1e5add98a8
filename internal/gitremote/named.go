package gitremote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"code.dny.dev/ssrf"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// NamedBy returns the configuration for repositories that the data at namerURL names, such as a
// marketplace. They can be no local path, and from a public host they lead to no private address.
// A credential that names no host goes only to the namer's host, to Base and to github.com.
// What git's insteadOf sends to another host is the user's own choice, and is not restricted.
//
// Only fetches in process are guarded, and not [Endpoint.Git].
func (c Config) NamedBy(namerURL string) Config {
	namer, _ := parseAddress(namerURL) // one that is not valid counts as a public host
	namer.login = nil
	c.namer = &namer
	return c
}

// checkNamed refuses what another's data may not name, whichever host it is on.
func (c Config) checkNamed(target address, isOnBase bool) error {
	switch {
	case c.namer == nil:
	case target.scheme == "file" && (!isOnBase || c.namer.scheme != "file"):
		return problem.Errorf(problem.SourceDenied, "%s may not name a local path", c.namer)
	case target.login != nil && !isOnBase:
		return problem.Errorf(problem.SourceDenied, "%s may not name a URL with a login", c.namer)
	}
	return nil
}

// isNamersOwn reports whether target is where the namer is, or where the user's insteadOf led.
func (e *Endpoint) isNamersOwn(target address) bool {
	namer := e.config.namer
	return namer == nil || target.origin() == namer.origin() || e.isRerouted && target.origin() == e.address.origin()
}

// trusts reports whether target may get a credential that names no host.
func (e *Endpoint) trusts(target address) bool {
	if e.isNamersOwn(target) || target.origin() == DefaultBase {
		return true
	}
	base, err := e.config.base()
	return err == nil && target.origin() == base.origin()
}

// mayAskHelpers is false for a host that the user has never named, since a helper may give every host one answer.
func (e *Endpoint) mayAskHelpers(target address) bool {
	return e.trusts(target) || slices.ContainsFunc(e.settings, func(setting gitconfig.Setting) bool {
		pattern, isHelper := setting.Subsection("credential", "helper")
		return isHelper && urlFit(pattern, target) > 0
	})
}

// mustBePublic reports whether target may have only public addresses.
func (e *Endpoint) mustBePublic(ctx context.Context, target address) bool {
	return !e.isNamersOwn(target) && !e.namerIsPrivate(ctx)
}

// namerIsPrivate does not believe a name server that moves a host which last answered from a public address.
func (e *Endpoint) namerIsPrivate(ctx context.Context) bool {
	namer := *e.config.namer
	if namer.scheme == "file" {
		return true
	}
	if e.habitsOf(namer).Public {
		return false
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", namer.host)
	return err == nil && !slices.ContainsFunc(addresses, isPublic)
}

func isPublic(ip netip.Addr) bool { return ssrf.New().SafeAddr(ip.Unmap()) == nil }

func privateAddress(host string) error {
	return problem.Errorf(problem.SourceDenied,
		"%s is not a public address, and a public host named it; to use that repo, name it in a spec of your own", host)
}

// checkPublicName is for a connection that another program makes.
func checkPublicName(ctx context.Context, host string) error {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if slices.ContainsFunc(addresses, func(ip netip.Addr) bool { return !isPublic(ip) }) {
		return privateAddress(host)
	}
	return err
}

// checkProxied lets a name pass that only the proxy can resolve.
func checkProxied(req *http.Request) error {
	host := req.URL.Hostname()
	err := checkPublicName(req.Context(), host)
	lastLabel := host[strings.LastIndex(host, ".")+1:]
	switch {
	case !errors.As(err, new(*net.DNSError)):
		return err
	case !strings.Contains(host, "."), strings.IndexAny(lastLabel, "0123456789") == 0: // a local name, or 0x7f.1
		return privateAddress(host)
	}
	return nil
}

// onlyPublic is a [net.Dialer.Control]. It sees the very address that is dialled.
func onlyPublic(_, address string, _ syscall.RawConn) error {
	if target, err := netip.ParseAddrPort(address); err != nil || !isPublic(target.Addr()) {
		return privateAddress(address)
	}
	return nil
}

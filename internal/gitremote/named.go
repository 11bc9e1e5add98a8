package gitremote

import (
	"context"
	"net/url"
	"slices"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/urlguard"
)

// NamedBy returns the configuration for repositories that the data at namerURL names, such as a
// marketplace. They can be no local path, and from a public host they lead to no private address.
// A credential that names no host goes only to the namer's host, to Base and to github.com.
// What git's insteadOf sends to another host is the user's own choice, and is not restricted.
//
// Only fetches in process are guarded, and not [Endpoint.Git].
func (c Config) NamedBy(namerURL string) Config {
	namer, err := parseAddress(namerURL)
	if err != nil {
		namer = address{scheme: "https", host: "unknown.invalid"} // a name without an address counts as public
	}
	namer.login = nil
	c.namer = &namer
	return c
}

// Namer returns the URL that [Config.NamedBy] was given, or nil. For a local repository it has no host.
func (c Config) Namer() *url.URL {
	if c.namer == nil {
		return nil
	}
	return &url.URL{Scheme: c.namer.scheme, Host: c.namer.hostPort(), Path: c.namer.path}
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

// checkLink fails if the namer may not lead to target's addresses, which guard keeps for dialling.
func (e *Endpoint) checkLink(ctx context.Context, guard *urlguard.Guard, target address) error {
	namer := *e.config.namer
	isRefused := guard.CheckLink(ctx, namer.host, target.host) != nil
	// A name server is not believed when it moves a host that last answered from a public address.
	if zone, _ := guard.Zone(ctx, target.host); zone != urlguard.Public && e.habitsOf(namer).Public {
		isRefused = true
	}
	if isRefused && ctx.Err() == nil {
		return problem.Errorf(problem.SourceDenied,
			"%s names %s, a private address outside its own network; to use that repo, name it in a spec of your own",
			namer, target.host)
	}
	return ctx.Err()
}

package globalskills

import (
	"strings"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/skills"
)

// A Request is the specs that name one ref of one source. Get it from [Resolve].
type Request struct {
	// Repo has the source's name and URL.
	Repo githost.Repo
	// Ref is a branch, tag or commit, or "" for the source's default. For a pasted
	// web URL it is a guess, until [Fetch] has seen the host's refs.
	Ref   string
	Specs []skills.Spec

	kind     source.Kind
	location source.Location
	webPath  string
	// origin is set for a plugin's source, and tells which marketplace refers to it.
	origin string
	// referrals are those of a checkout, which answers in place of the host.
	referrals map[skills.Spec]source.Referral
}

// Key is equal for requests that ask the same source for the same ref.
func (r Request) Key() string { return r.location.Key + " ref " + r.Ref + " " + r.webPath + r.origin }

// Name returns the name of the source, for messages.
func (r Request) Name() string { return r.location.Name }

// SameSource reports whether repo is the request's source.
func (r Request) SameSource(repo githost.Repo) bool { return r.location.Key == repo.Key() }

// Resolve parses raw specs and groups those with an owner or a URL into one
// request for each source and ref, in the order first seen. The other specs can
// only refer to what is on disk, and are returned as local. An invalid spec is
// skipped with a problem, and a repeated one counts once.
func Resolve(raw []string, host githost.Config) (requests []Request, local []skills.Spec, problems []skills.Problem) {
	position := map[string]int{}
	seen := map[skills.Spec]bool{}
	for _, text := range raw {
		spec, request, err := resolve(strings.TrimSpace(text), host)
		if err != nil {
			problem := skills.ProblemOf(err, skills.CodeInvalidSpec, skills.SeverityError)
			problem.Spec = gitsyntax.RedactSpec(text)
			problems = append(problems, problem)
			continue
		}
		if seen[spec] {
			continue
		}
		seen[spec] = true
		if spec.Remote() == "" {
			local = append(local, spec)
			continue
		}
		at, grouped := position[request.Key()]
		if !grouped {
			at = len(requests)
			position[request.Key()] = at
			requests = append(requests, request)
		}
		requests[at].Specs = append(requests[at].Specs, spec)
	}
	return requests, local, problems
}

// resolve returns a spec and, unless it is local, an empty request for its source and ref.
func resolve(text string, host githost.Config) (skills.Spec, Request, error) {
	kind := kindOf(text)
	spec, err := kind.Parse(text)
	if err != nil || spec.Remote() == "" {
		return spec, Request{}, err
	}
	location, err := kind.Locate(text, spec, host)
	return spec, Request{
		Repo:     githost.Repo{Name: location.Name, URL: location.URL},
		Ref:      spec.WithRefs(nil).Ref,
		kind:     kind,
		location: location,
		webPath:  spec.WebPath,
	}, err
}

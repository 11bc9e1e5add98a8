package globalskills

import (
	"slices"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/skills"
)

// A Request is the specs that name one ref of one repo.
type Request struct {
	Repo githost.Repo
	// Ref is a branch, tag or commit, or "" for the remote's HEAD. For a pasted
	// web URL it is a guess, until [Fetch] has seen the remote's refs.
	Ref   string
	Specs []skills.Spec
}

// Resolve parses raw specs and groups those with an owner or a URL into one
// request for each repo and ref, in the order first seen. The other specs can
// only refer to what is on disk, and are returned as local. An invalid spec is
// skipped with a problem, and a repeated one counts once.
func Resolve(raw []string, host githost.Config) (requests []Request, local []skills.Spec, problems []skills.Problem) {
	type group struct{ repo, ref, webPath string }
	index := map[group]int{}
	for _, text := range raw {
		spec, repo, err := parse(text, host)
		switch {
		case err != nil:
			problem := skills.ProblemOf(err, skills.CodeInvalidSpec, skills.SeverityError)
			problem.Spec = gitsyntax.Redact(text)
			problems = append(problems, problem)
		case spec.Remote() == "":
			local = appendNew(local, spec)
		default:
			key := group{repo.Key(), spec.WithRefs(nil).Ref, spec.WebPath}
			at, ok := index[key]
			if !ok {
				at, index[key] = len(requests), len(requests)
				requests = append(requests, Request{Repo: repo, Ref: key.ref})
			}
			requests[at].Specs = appendNew(requests[at].Specs, spec)
		}
	}
	return requests, local, problems
}

func parse(text string, host githost.Config) (spec skills.Spec, repo githost.Repo, err error) {
	if spec, err = skills.ParseSpec(text); err == nil && spec.Remote() != "" {
		repo, err = host.Repo(spec.Remote())
	}
	return spec, repo, err
}

func appendNew(specs []skills.Spec, spec skills.Spec) []skills.Spec {
	if slices.Contains(specs, spec) {
		return specs
	}
	return append(specs, spec)
}

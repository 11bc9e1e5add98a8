package globalskills

import (
	"cmp"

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
	seen := map[skills.Spec]bool{}
	for _, text := range raw {
		spec, repo, err := parse(text, host)
		switch {
		case err != nil:
			problem := skills.ProblemOf(err, skills.CodeInvalidSpec, skills.SeverityError)
			problem.Spec = gitsyntax.Redact(text)
			problems = append(problems, problem)
			continue
		case seen[spec]:
		case spec.Remote() == "":
			local = append(local, spec)
		default:
			key := group{repo.Key(), spec.WithRefs(nil).Ref, spec.WebPath}
			at, ok := index[key]
			if !ok {
				at, index[key] = len(requests), len(requests)
				requests = append(requests, Request{Repo: repo, Ref: key.ref})
			}
			requests[at].Specs = append(requests[at].Specs, spec)
		}
		seen[spec] = true
	}
	return requests, local, problems
}

func parse(text string, host githost.Config) (skills.Spec, githost.Repo, error) {
	spec, err := skills.ParseSpec(text)
	if err != nil || spec.Remote() == "" {
		return spec, githost.Repo{}, err
	}
	repo, err := host.Repo(spec.Remote())
	if err != nil && gitsyntax.Redact(text) != text {
		// The spec's @ may have been the end of a password, which only the whole text hides.
		_, whole := host.Repo(text)
		err = cmp.Or(whole, err)
	}
	return spec, repo, err
}

package globalskills

import (
	"strings"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/weburl"
	"github.com/skilldriver/skilldriver/skills"
)

// CheckRemote accepts a spec that one machine may give to another: it has an owner or a URL, names no
// local path and holds no login. The error has the code invalid_spec.
func CheckRemote(text string) error {
	text = strings.TrimSpace(text)
	spec, request, err := resolve(text, githost.Config{})
	refuse := func(reason string) error {
		return skills.Errorf(skills.CodeInvalidSpec, "%q cannot come from a registry: %s", spec, reason)
	}
	switch {
	case err != nil:
		problem := skills.ProblemOf(err, skills.CodeInvalidSpec, skills.SeverityError)
		return skills.Errorf(skills.CodeInvalidSpec, "%s", problem.Message)
	case spec.Remote() == "":
		return refuse("without an owner it means what is on the agent's disk; write OWNER/REPO:SKILL")
	case request.Repo.IsLocal():
		return refuse("it names a local path; write OWNER/REPO:SKILL or a URL")
	case gitsyntax.Redact(text) != text:
		return refuse("its URL holds a login; give the agent a token instead")
	case weburl.HasSecret(text):
		return refuse("its URL has a query that may be a secret; give the agent a token instead")
	}
	return nil
}

package globalskills

import (
	"strings"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/gitsource"
	"github.com/skilldriver/skilldriver/globalskills/internal/websource"
	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/skills"
)

// locatePlugin returns an empty request for a plugin's source. It fails for one that host may not ask.
func (j *job) locatePlugin(r *referral, host githost.Config) (request Request, err error) {
	// The history belongs to the plugin and not to its pin, so that the last good copy outlasts a new pin.
	request.origin = " plugin " + r.pluginName() + " of " + j.location.Key
	from := r.Source
	if from.Kind == plugin.Archive {
		request.kind = websource.Archive{}
		request.location, err = websource.ArchiveAt(from.Address, from.Pin, host)
		return request, err
	}
	spec := skills.Spec{URL: j.repoAddress(from.Address), Ref: from.Pin}
	if from.Pin == "" {
		spec.Ref, request.Ref = from.Ref, from.Ref
	}
	request.kind = gitsource.Kind{}
	request.location, err = request.kind.Locate(spec.URL, spec, host)
	return request, err
}

// repoAddress puts a marketplace's OWNER/REPO on the git base, unless the marketplace itself is on another host.
func (j *job) repoAddress(address string) string {
	onBase, err := j.Host.Repo(j.Name())
	isOnBase := err == nil && j.SameSource(onBase) || j.Repo.IsLocal()
	isShorthand := strings.Count(address, "/") == 1 && !strings.ContainsAny(address, `:\`) &&
		!strings.ContainsAny(address[:1], "./~")
	if isOnBase || !isShorthand {
		return address
	}
	return githost.DefaultBase + "/" + strings.TrimSuffix(address, ".git") + ".git"
}

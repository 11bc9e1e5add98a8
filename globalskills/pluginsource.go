package globalskills

import (
	"context"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/gitsource"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/globalskills/internal/websource"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/skills"
)

// digestPrefix is before the SHA-256 in the revision of an archive.
const digestPrefix = "sha256:"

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

// pluginLocator is how a lock keeps a plugin's source: KIND+ADDRESS#REVISION.
func pluginLocator(from plugin.Source, revision string) string {
	return string(from.Kind) + "+" + from.Address + "#" + revision
}

// parsePluginLocator reports false for the locator of any other skill.
func parsePluginLocator(locator string) (from plugin.Source, isPlugin bool, err error) {
	kind, rest, _ := strings.Cut(locator, "+")
	if from.Kind = plugin.Kind(kind); from.Kind != plugin.Git && from.Kind != plugin.Archive {
		return plugin.Source{}, false, nil
	}
	if at := strings.LastIndex(rest, "#"); at >= 0 {
		from.Address, from.Pin = rest[:at], strings.TrimPrefix(rest[at+1:], digestPrefix)
	}
	if from.Pin == "" || from.Check() != nil {
		err = skills.Errorf(skills.CodeLockMismatch,
			"the lock file's locator is not KIND+ADDRESS#REVISION; run `skilldriver lock --update`")
	}
	return from, true, err
}

// gatherFromCheckout takes the referrals of a checkout as the host's answer.
func (j *job) gatherFromCheckout() {
	j.host.access.Outcome = freshness.Answered
	for _, t := range j.targets {
		t.referral = &referral{Referral: j.referrals[t.spec], spec: t.spec}
	}
}

// gatherLockedWithPlugins leaves the targets that a lock pins in another source to that source.
func (j *job) gatherLockedWithPlugins(ctx context.Context) {
	all := j.targets
	for _, t := range all {
		t.referByLock()
	}
	j.followExpected(ctx)
	j.targets = slices.DeleteFunc(slices.Clone(all), func(t *target) bool { return t.referral != nil })
	j.gatherLocked(ctx)
	j.targets = all
	if j.plugins == nil || j.host.asked() {
		return
	}
	// The marketplace's refusal binds its plugins too.
	if isRefused := j.host.standingRefusal(ctx).Err != nil; isRefused || j.refreshing {
		j.host.checkAccess(ctx, !isRefused)
	}
}

// referByLock gives a target the referral that its pins hold, if they hold one. The marketplace need not be asked.
func (t *target) referByLock() {
	if t.pins == nil {
		return
	}
	first := t.pins[0]
	from, isPlugin, err := parsePluginLocator(first.Locator)
	if !isPlugin {
		return
	}
	spec := t.specAt(source.Revision{Ref: first.Ref})
	name, _ := spec.Plugin()
	if name == "" || slices.ContainsFunc(t.pins, func(pin LockedSkill) bool { return pin.Locator != first.Locator }) {
		err = skills.Errorf(skills.CodeLockMismatch,
			"the lock file's locators do not fit this spec; run `skilldriver lock --update`")
	}
	t.referral = &referral{Referral: source.Referral{Source: from}, spec: spec, err: err}
}

// pinsInPlugin returns a marketplace's pins as those of the plugin's source.
func pinsInPlugin(pins []LockedSkill, from plugin.Source) []LockedSkill {
	revision := from.Pin
	if from.Kind == plugin.Archive {
		revision = digestPrefix + from.Pin
	}
	pins = slices.Clone(pins)
	for i := range pins {
		pins[i].Commit, pins[i].Ref, pins[i].Locator = revision, "", ""
	}
	return pins
}

package globalskills

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/weburl"
	"github.com/skilldriver/skilldriver/skills"
)

// digestPrefix is before the SHA-256 in the revision of an archive.
const digestPrefix = "sha256:"

// pluginLocator is how a lock keeps a plugin's source: KIND+ADDRESS#REVISION.
func pluginLocator(from plugin.Source, revision string) string {
	return string(from.Kind) + "+" + lockedAddress(from) + "#" + revision
}

// omittedSignature stands in a lock for the secrets of a signed URL, since a lock is committed.
const omittedSignature = "signature=omitted"

func lockedAddress(from plugin.Source) string {
	u, err := url.Parse(strings.TrimSpace(from.Address))
	if err != nil || !weburl.IsSigned(u) {
		return from.Address
	}
	public := weburl.Public(u)
	if strings.Contains(public, "?") {
		return public + "&" + omittedSignature
	}
	return public + "?" + omittedSignature
}

// restoreSignature reads a locked plugin's signed URL from the locked marketplace.
// If that fails, the cache or a token may still give the plugin.
func (j *job) restoreSignature(ctx context.Context, t *target) {
	unlocked := &target{spec: t.spec}
	j.load(ctx, t.lockedRevision(), []*target{unlocked}, false)
	if listed := unlocked.referralInCopy(); listed != nil && lockedAddress(listed.Source) == t.referral.Source.Address {
		t.referral.Source.Address = listed.Source.Address
	}
}

// parsePluginLocator reports false for the locator of any other skill.
func parsePluginLocator(locator string) (from plugin.Source, isPlugin bool, err error) {
	kind, rest, _ := strings.Cut(locator, "+")
	from.Kind = plugin.Kind(kind)
	if from.Kind != plugin.Git && from.Kind != plugin.Archive {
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

// gatherLockedWithPlugins leaves the targets that a lock pins in another source to that source.
func (j *job) gatherLockedWithPlugins(ctx context.Context) {
	all := j.targets
	for _, t := range all {
		t.referByLock()
		if t.referral != nil && strings.HasSuffix(t.referral.Source.Address, omittedSignature) {
			j.restoreSignature(ctx, t)
		}
	}
	j.followExpected(ctx)
	j.targets = slices.DeleteFunc(slices.Clone(all), func(t *target) bool { return t.referral != nil })
	j.gatherLocked(ctx)
	j.targets = all
	if j.plugins != nil { // the marketplace's refusal binds its plugins too
		j.recheckLocked(ctx)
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

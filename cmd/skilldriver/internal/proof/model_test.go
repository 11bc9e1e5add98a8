//go:build unix

package proof

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A policy is what the configuration, and the registry's blocks, say about names.
type policy struct {
	include, exclude, blocked []string
}

func drawPolicy(t *rapid.T) policy {
	someNames := rapid.SliceOfNDistinct(rapid.SampledFrom(append([]string{innerName}, names...)), 0, 2, rapid.ID)
	p := policy{exclude: someNames.Draw(t, "exclude")}
	if rapid.IntRange(0, 3).Draw(t, "has include") == 3 {
		p.include = someNames.Draw(t, "include")
	}
	if rapid.Bool().Draw(t, "has blocks") {
		p.blocked = someNames.Draw(t, "blocked")
	}
	return p
}

func (p policy) hides(name string) bool {
	notIncluded := len(p.include) > 0 && !slices.Contains(p.include, name)
	return notIncluded || slices.Contains(p.exclude, name) || slices.Contains(p.blocked, name)
}

// How a skill was asked for. A lower one wins the name.
type asking int

const (
	required asking = iota
	named
	underStar
	found
)

// An offer is a skill as one source gives it.
type offer struct {
	*drawnSkill
	asked asking
	// bringsNamed is true if copies of the skill have the files that it names outside it.
	bringsNamed bool
}

// inOrder returns the skills of a tree that lie in these places, best first.
func (tr *tree) inOrder(scanned ...string) []*drawnSkill {
	list := slices.DeleteFunc(slices.Clone(tr.skills), func(s *drawnSkill) bool {
		return !slices.Contains(scanned, s.place)
	})
	slices.SortFunc(list, func(a, b *drawnSkill) int {
		return cmp.Or(slices.Index(places, a.place)-slices.Index(places, b.place), strings.Compare(a.dir, b.dir))
	})
	return list
}

var (
	codeRepoPlaces   = []string{agentsPlace, claudePlace, topPlace, subProjectPlace}
	collectionPlaces = []string{agentsPlace, claudePlace, topPlace, subProjectPlace, docsPlace}
)

func offersOf(list []*drawnSkill, how asking, bringsNamed bool) []offer {
	var offers []offer
	for _, s := range list {
		offers = append(offers, offer{s, how, bringsNamed})
	}
	return offers
}

// The model is what every interface should give.
type model struct {
	policy policy
	// listed is every skill that the agent may have, and winners is the one that each name means.
	listed  []offer
	winners map[string]offer
	// selected is the names that specs selected.
	selected []string
	// fails is true if the start must fail.
	fails bool
}

// newModel takes the offers in the order of their sources.
func newModel(offers []offer, p policy) model {
	m := model{policy: p, winners: map[string]offer{}}
	// A skill under * was not asked for by name, so only its source's place counts.
	slices.SortStableFunc(offers, func(a, b offer) int { return int(min(a.asked, underStar) - min(b.asked, underStar)) })
	for _, o := range offers {
		if p.hides(o.name) {
			m.fails = m.fails || o.asked == required
			continue
		}
		m.listed = append(m.listed, o)
		if _, taken := m.winners[o.name]; !taken {
			m.winners[o.name] = o
		} else if o.asked == required {
			m.fails = true // another required skill has its name
		}
		if o.asked != found && !slices.Contains(m.selected, o.name) {
			m.selected = append(m.selected, o.name)
		}
	}
	return m
}

// allowed drops the files of hidden skills, and those that are out of reach.
func (m model) allowed(files map[string]servedFile) map[string]servedFile {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(_ string, f servedFile) bool {
		return f.outOfReach || f.inSkill != "" && m.policy.hides(f.inSkill)
	})
	return files
}

// A seenSkill is what an interface gives of one skill.
type seenSkill struct {
	Wins bool
	// Files holds the texts by path. SKILL.md stands for itself with "".
	Files map[string]string
}

// listing returns the skills by their marks.
func (m model) listing() map[string]seenSkill {
	all := map[string]seenSkill{}
	for _, o := range m.listed {
		seen := seenSkill{Wins: m.winners[o.name].drawnSkill == o.drawnSkill, Files: map[string]string{}}
		for name, file := range m.allowed(o.own) {
			seen.Files[name] = file.text
		}
		seen.Files["SKILL.md"] = ""
		all[o.mark] = seen
	}
	return all
}

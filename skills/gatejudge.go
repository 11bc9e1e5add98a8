package skills

import (
	"context"
	"iter"
	"slices"
)

// This file is for whoever starts an agent that reads skills from disk by itself, and so passes no gate.

// Unfiltered yields what the sources have, before any rule: hidden skills too, and
// each copy of a skill. Like [View.Why], it is for whoever runs the harness.
// The caller must not change a skill.
func (v *View) Unfiltered() iter.Seq[*Skill] {
	return func(yield func(*Skill) bool) {
		for i := range v.entries {
			if !yield(v.entries[i].underOwnID()) {
				return
			}
		}
	}
}

// A Verdict is what the rules say of a skill. The zero value allows it.
type Verdict struct {
	// Reason tells why the skill is hidden.
	Reason string
	// Blocked is true if a [Block] hides it, whatever else does.
	Blocked bool
}

// Judge tells whether the rules keep the skill in skill.Dir from the caller. They
// do not if the caller may have an identical copy. The skill need not be from one of
// the view's sources, and needs no Content if it could not be loaded.
func (v *View) Judge(skill *Skill) Verdict {
	ctx := v.perCaller.ctx
	rules := slices.Concat(v.fixed.rules, v.perCaller.rules)
	listing := v.mergedList
	at := listing.inDirOf(skill)
	if at < 0 {
		listing = listing.namesakesWith(ctx, skill)
		at = listing.inDirOf(skill)
	}
	all := &gate{ctx: ctx, listing: listing, rules: rules}
	if slices.ContainsFunc(listing.copiesOf(at), func(i int) bool { return all.reason(i) == "" }) {
		return Verdict{}
	}
	onlyBlocks := slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return !rule.isBlock })
	blocks := &gate{ctx: ctx, listing: listing, rules: onlyBlocks}
	if reason := blocks.reason(at); reason != "" {
		return Verdict{Reason: reason, Blocked: true}
	}
	return Verdict{Reason: all.reason(at)}
}

// inDirOf returns the entry with the skill's name and directory, or -1. It prefers the one with its id.
func (m *mergedList) inDirOf(skill *Skill) int {
	found := -1
	for i, end := m.namesakes(FoldName(skill.Name)); i < end; i++ {
		if e := &m.entries[i]; e.skill.Dir == skill.Dir && (found < 0 || e.key().ID == skill.ID) {
			found = i
		}
	}
	return found
}

// namesakesWith returns a listing of a skill from outside and its namesakes, among which may be its copies.
func (m *mergedList) namesakesWith(ctx context.Context, skill *Skill) *mergedList {
	sets := []*Set{NewSet([]*Skill{skill}, nil)}
	for i, end := m.namesakes(FoldName(skill.Name)); i < end && skill.Content != nil; i++ {
		sets = append(sets, NewSet([]*Skill{m.entries[i].underOwnID()}, nil))
	}
	return mergeSets(ctx, nil, sets)
}

package skills

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// An ownerJudge tells which of the other skills among one skill's files the
// caller may not have. It remembers its verdicts.
type ownerJudge struct {
	view  *View
	outer *mergedEntry

	mu       sync.Mutex
	verdicts map[skillfs.Owner]bool
}

// hides reports whether the owner's files are withheld.
func (j *ownerJudge) hides(owner skillfs.Owner) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.verdicts == nil {
		j.verdicts = map[skillfs.Owner]bool{}
	}
	hidden, known := j.verdicts[owner]
	if !known {
		hidden = j.askGate(owner)
		j.verdicts[owner] = hidden
	}
	return hidden
}

// agreesWith reports whether j gives every verdict that earlier has given.
func (j *ownerJudge) agreesWith(earlier *ownerJudge) bool {
	earlier.mu.Lock()
	verdicts := maps.Clone(earlier.verdicts)
	earlier.mu.Unlock()
	for owner, hidden := range verdicts {
		if j.hides(owner) != hidden {
			return false
		}
	}
	return true
}

// askGate passes an owner that a source has loaded if the caller may see any
// copy of it. Any other owner is judged as the skill that the outer skill's
// source would have made of it.
func (j *ownerJudge) askGate(owner skillfs.Owner) (hidden bool) {
	v := j.view
	start, end := v.namesakes(FoldName(owner.Name))
	for i := start; i < end; i++ {
		if !j.isOwner(&v.entries[i], owner) {
			continue
		}
		if slices.ContainsFunc(v.copiesOf(i), v.visible) {
			return false
		}
		hidden = true
	}
	if hidden {
		return true
	}
	skill := j.unloadedSkill(owner)
	return v.fixed.judge(skill) != "" || v.perCaller.judge(skill) != ""
}

// isOwner reports whether a namesake of the owner is the owner itself. In a
// catalog, where skills have no path, any namesake in the same subscription is.
func (j *ownerJudge) isOwner(namesake *mergedEntry, owner skillfs.Owner) bool {
	found, outer := namesake.skill, j.outer.skill
	switch {
	case owner.Dir != "" && owner.Dir == found.Dir:
		return true
	case found.Source != outer.Source || found.Repo != outer.Repo || found.Subscription != outer.Subscription:
		return false
	case found.Repo == "" && namesake.set != j.outer.set:
		return false
	}
	return namesake != j.outer && found.Path == owner.Path
}

func (j *ownerJudge) unloadedSkill(owner skillfs.Owner) *Skill {
	outer := j.outer.skill
	idPrefix, endsInName := strings.CutSuffix(outer.ID, FoldName(outer.Name))
	if !endsInName {
		idPrefix = strings.TrimSuffix(outer.ID, afterLastColon(outer.ID))
	}
	skill := &Skill{
		ID: idPrefix + FoldName(owner.Name), Name: owner.Name, Description: owner.Description, Kind: KindKnowledge,
		Origin: outer.Origin, Content: headerOnly(Compose(owner.Name, owner.Description, nil, "")),
	}
	skill.Path, skill.Dir = owner.Path, owner.Dir
	return skill
}

// headerOnly is the SKILL.md of a skill that no source loaded, for a rule that reads it.
type headerOnly string

func (h headerOnly) Document(context.Context) (*Document, error) { return Parse([]byte(h), "") }
func (h headerOnly) SearchText(context.Context) string           { return "" }

func (h headerOnly) Files(context.Context) ([]File, error) {
	return []File{{Path: MainFile, Size: int64(len(h))}}, nil
}

func (h headerOnly) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if name != MainFile {
		return nil, errNoFile(name)
	}
	return io.NopCloser(strings.NewReader(string(h))), nil
}

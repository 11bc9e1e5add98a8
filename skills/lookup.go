package skills

import (
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/text"
)

// Get returns the skill that ref means: an id, a name, or failing those a
// directory name, a path, a spec or an id without its prefix. The error has
// the code [CodeSkillNotFound] and suggests near names.
func (v *View) Get(ref string) (Skill, error) {
	if i := v.find(ref, v.allowed); i >= 0 {
		return v.skill(v.listedAs(i)), nil
	}
	shown := text.Shorten(gitsyntax.RedactSpec(ref), MaxNameLength)
	return Skill{}, Errorf(CodeSkillNotFound, "there is no skill %q%s", shown, text.DidYouMean(v.near(ref)))
}

// find returns the entry that ref means among those that are ok, or -1.
func (v *View) find(ref string, ok func(int) bool) int {
	ref = strings.TrimSpace(ref)
	if ref == "" {
		return -1
	}
	start, end := v.withID(ref)
	if i := v.best(start, end, ok); i >= 0 {
		return i
	}
	start, end = v.namesakes(FoldName(ref))
	if i := v.best(start, end, ok); i >= 0 {
		return i
	}
	spec, _ := ParseSpec(ref)
	idSuffix, specNames := ":"+ref, specMatcher(spec)
	return v.best(0, len(v.entries), func(i int) bool {
		skill := v.entries[i].skill
		matches := strings.HasSuffix(skill.ID, idSuffix) || skill.Path != "" && specNames(skill)
		return matches && ok(i)
	})
}

// withID returns the bounds of the entries with this id.
func (m *mergedList) withID(id string) (start, end int) {
	// Most ids end in the skill's name, and need no table.
	start, found := m.search(Key{Name: afterLastColon(id), ID: id})
	if !found {
		all := m.ids().all(m, id)
		if len(all) == 0 {
			return 0, 0
		}
		start = all[0]
	}
	return start, m.after(m.entries[start].key())
}

func afterLastColon(ref string) string { return ref[strings.LastIndex(ref, ":")+1:] }

// specMatcher returns a test of whether the spec could have asked for a scanned skill.
func specMatcher(spec Spec) func(*Skill) bool {
	written, remote, dir, name := spec.String(), spec.Remote(), spec.Dir(), FoldName(spec.Skill)
	_, inPlugin := spec.Plugin()
	namesOneOfPlugin := inPlugin != "" && !spec.IsAll()
	wholePlugin := strings.TrimSuffix(written, inPlugin) + "*"
	return func(skill *Skill) bool {
		switch {
		case namesOneOfPlugin && (skill.Spec == written || skill.Spec == wholePlugin) && spec.MayName(skill):
			return true
		case spec.Ref != "" || spec.WebPath != "":
			return skill.Spec == written
		case spec.Skill == "" || !spec.InRepo(skill.Repo):
			return false
		case spec.Owner != "" && !strings.EqualFold(remote, skill.Repo):
			return false
		case spec.IsPath():
			return path.Dir(skill.Path) == dir
		}
		return FoldName(skill.Name) == name || FoldName(dirName(skill.Path)) == name
	}
}

// near returns the names of the listed skills that look like a mistyped ref.
func (v *View) near(ref string) []string {
	return text.NearNames(afterLastColon(ref), func(yield func(string) bool) {
		unlisted, _ := v.mask()
		for i := range v.entries {
			if unlisted != nil && unlisted[i] {
				continue
			}
			if !yield(v.entries[i].skill.Name) {
				return
			}
		}
	})
}

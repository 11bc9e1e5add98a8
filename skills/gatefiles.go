package skills

import (
	"context"
	"io"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// gatedContent is a skill's content without the files of the skills that the
// view hides.
type gatedContent struct {
	Content
	view  *View
	entry *mergedEntry

	mu sync.Mutex
	// verdicts tells, for each other skill met among the files, whether it is hidden.
	verdicts map[fileOwner]bool
	// nested has the skills inside this one, by directory, once they are known.
	nested map[string]fileOwner
}

// A fileOwner is another skill in whose directory one of a skill's files lies.
// No source need have loaded it.
type fileOwner struct {
	name, description string
	// path and dir are as in [Origin].
	path, dir string
}

func (c *gatedContent) Files(ctx context.Context) ([]File, error) {
	files, err := c.Content.Files(ctx)
	if err != nil {
		return nil, err
	}
	nested, err := c.nestedSkills(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return c.liesInHidden(nested, f.Path) }), nil
}

func (c *gatedContent) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	nested, err := c.nestedSkills(ctx)
	if err != nil {
		return nil, err
	}
	if c.liesInHidden(nested, name) {
		return nil, Errorf(CodeFileNotFound, "the skill has no file %q", name)
	}
	return c.Content.Open(ctx, name)
}

func (c *gatedContent) liesInHidden(nested map[string]fileOwner, name string) bool {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if owner, isSkill := nested[dir]; isSkill && c.hides(owner) {
			return true
		}
	}
	return false
}

// nestedSkills finds the skills inside this one by their SKILL.md files.
func (c *gatedContent) nestedSkills(ctx context.Context) (map[string]fileOwner, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nested != nil {
		return c.nested, nil
	}
	files, err := c.Content.Files(ctx)
	if err != nil {
		return nil, err
	}
	nested := map[string]fileOwner{}
	for _, file := range files {
		dir := path.Dir(file.Path)
		if dir == "." || !strings.EqualFold(path.Base(file.Path), MainFile) {
			continue
		}
		if nested[dir], err = c.readOwner(ctx, file.Path); err != nil {
			return nil, err
		}
	}
	c.nested = nested
	return nested, nil
}

// readOwner describes the skill whose SKILL.md is the file main of this one.
func (c *gatedContent) readOwner(ctx context.Context, main string) (fileOwner, error) {
	owner := fileOwner{name: dirName(main)}
	if outer := c.entry.skill.Path; outer != "" {
		owner.path = path.Join(path.Dir(outer), main)
	}
	file, err := c.Content.Open(ctx, main)
	if err != nil {
		return owner, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxDocumentSize+1))
	// A skill that does not parse is still judged, by its directory's name.
	if doc, parseErr := Parse(data, owner.name); parseErr == nil {
		owner.name, owner.description = doc.Name, doc.Description
	}
	return owner, err
}

// hides reports whether the caller may not have the owner's files.
func (c *gatedContent) hides(owner fileOwner) bool {
	c.mu.Lock()
	hidden, known := c.verdicts[owner]
	c.mu.Unlock()
	if known {
		return hidden
	}
	hidden = c.view.hidesOwner(c.entry, owner)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.verdicts == nil {
		c.verdicts = map[fileOwner]bool{}
	}
	c.verdicts[owner] = hidden
	return hidden
}

// hidesOwner judges a skill that was met among the files of outer. If it is
// listed, one visible copy is enough. If not, the rules are asked about the
// skill that outer's source would have made of it.
func (v *View) hidesOwner(outer *mergedEntry, owner fileOwner) bool {
	isListed := false
	start, end := v.namesakes(FoldName(owner.name))
	for i := start; i < end; i++ {
		if !owner.is(&v.entries[i], outer) {
			continue
		}
		if slices.ContainsFunc(v.copiesOf(i), v.visible) {
			return false
		}
		isListed = true
	}
	if isListed {
		return true
	}
	skill := owner.asSkill(outer.skill)
	return v.fixed.judge(skill) != "" || v.perCaller.judge(skill) != ""
}

// is reports whether a namesake of the owner is the owner itself.
func (o fileOwner) is(namesake, outer *mergedEntry) bool {
	found, around := namesake.skill, outer.skill
	if o.dir != "" && o.dir == found.Dir {
		return true
	}
	sameOrigin := found.Source == around.Source && found.Repo == around.Repo && found.Subscription == around.Subscription
	samePlace := sameOrigin && (found.Repo != "" || namesake.set == outer.set)
	return samePlace && namesake != outer && found.Path == o.path
}

func (o fileOwner) asSkill(outer *Skill) *Skill {
	prefix, endsInName := strings.CutSuffix(outer.ID, FoldName(outer.Name))
	if !endsInName {
		prefix = outer.ID[:strings.LastIndex(outer.ID, ":")+1]
	}
	skill := &Skill{
		ID: prefix + FoldName(o.name), Name: o.name, Description: o.description, Kind: KindKnowledge,
		Origin: outer.Origin, Content: headerOnly(Compose(o.name, o.description, nil, "")),
	}
	skill.Path, skill.Dir = o.path, o.dir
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
		return nil, Errorf(CodeFileNotFound, "the skill has no file %q", name)
	}
	return io.NopCloser(strings.NewReader(string(h))), nil
}

// SameContent reports whether a copy of read, the content of a skill from an
// earlier view, is still right for now, that of a later view. It reads nothing:
// a source keeps a skill's Content until the skill changes. Do not compare with
// ==, since each view of a manager with rules hands out its own Content.
func SameContent(read, now Content) bool {
	gatedRead, wasGated := read.(*gatedContent)
	gatedNow, isGated := now.(*gatedContent)
	if !wasGated || !isGated {
		return identical(read, now)
	}
	if !SameContent(gatedRead.Content, gatedNow.Content) {
		return false
	}
	gatedRead.mu.Lock()
	verdicts := maps.Clone(gatedRead.verdicts)
	gatedRead.mu.Unlock()
	for owner, hidden := range verdicts {
		if gatedNow.hides(owner) != hidden {
			return false
		}
	}
	return true
}

// identical is ==, but false where that would panic.
func identical[T comparable](a, b T) bool { return reflect.ValueOf(a).Comparable() && a == b }

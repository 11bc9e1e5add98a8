package globalskills

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// A pick is the outcome of one spec at one commit.
type pick struct {
	Paths    []string         `json:"paths,omitempty"`
	Problems []skills.Problem `json:"problems,omitempty"`
	// pending is set while the outcome depends on blobs that are not there yet.
	// Paths then holds the likely outcome, whose files are worth fetching with them.
	pending bool
}

// A chooser finds the skills that specs name in a tree that lacks most of its blobs.
type chooser struct {
	tree *gitwire.Tree
	repo string
	// headers holds each SKILL.md that was read, by path.
	headers map[string]header
	found   *found
	missing []gitwire.Hash
}

// found is the result of a search of the whole tree.
type found struct {
	paths    []string
	problems []skills.Problem
	links    []gitwire.Hash // the blobs that the search read
	pending  bool
}

// settle moves what the tree noted into c.missing, and returns the blobs that were read.
func (c *chooser) settle() (used []gitwire.Hash, lacking bool) {
	used, missing := c.tree.Take()
	c.missing = append(c.missing, missing...)
	return used, len(missing) > 0
}

func (c *chooser) find() *found {
	if c.found == nil {
		c.settle()
		c.found = &found{}
		c.found.paths, c.found.problems = skills.Find(c.tree, skills.Collection)
		c.found.links, c.found.pending = c.settle()
	}
	return c.found
}

func (c *chooser) choose(ctx context.Context, spec skills.Spec) pick {
	switch {
	case spec.IsAll():
		return c.all(ctx, spec)
	case spec.IsPath():
		return c.byPath(spec)
	}
	return c.byName(ctx, spec)
}

func (c *chooser) all(ctx context.Context, spec skills.Spec) pick {
	found := c.find()
	// A skill.md may be a page of documentation, whose neighbours must not be fetched.
	doubtful := slices.DeleteFunc(slices.Clone(found.paths), func(p string) bool { return path.Base(p) == skills.MainFile })
	p := pick{Problems: slices.Clone(found.problems), pending: !c.learn(ctx, doubtful) || found.pending}
	for _, file := range c.oncePerDirectory(found.paths) {
		if h := c.headers[file]; path.Base(file) != skills.MainFile && h.Name == "" {
			p.Problems = append(p.Problems, h.Problems...)
		} else {
			p.Paths = append(p.Paths, file)
		}
	}
	if note := c.submoduleNote(); note != "" {
		p.Problems = append(p.Problems, skills.Problem{Code: skills.CodeSubmodule, Severity: skills.SeverityWarning, Message: note})
	}
	if p.Paths == nil {
		p.Problems = append(p.Problems, whyMissing(spec, nil, nil))
	}
	return p
}

// oncePerDirectory keeps, of the paths that links lead to one directory, the best; among equals, the one without a link.
func (c *chooser) oncePerDirectory(files []string) (kept []string) {
	index := map[string]int{}
	for _, file := range files {
		_, dir, _ := c.tree.Resolve(path.Dir(file))
		if at, seen := index[dir]; !seen {
			index[dir], kept = len(kept), append(kept, file)
		} else if dir == path.Dir(file) && !skills.Outranks(kept[at], file) {
			kept[at] = file
		}
	}
	return kept
}

func (c *chooser) byPath(spec skills.Spec) pick {
	dir, source, err := c.tree.Resolve(spec.Dir())
	switch {
	case errors.Is(err, gitwire.ErrNotFetched):
		return pick{pending: true}
	case err == nil && dir.IsSubmodule():
		return failure(skills.CodeSubmodule, spec.Dir(), "it is the submodule %s; %s", source, submoduleAdvice)
	case errors.Is(err, gitwire.ErrInSubmodule):
		return failure(skills.CodeSubmodule, spec.Dir(), "%v; %s", err, submoduleAdvice)
	case err == nil && mainOf(dir) != "":
		return pick{Paths: []string{path.Join(spec.Dir(), mainOf(dir))}}
	}
	found := c.find()
	var places []*skills.Skill
	for _, file := range found.paths {
		places = append(places, &skills.Skill{Origin: skills.Origin{Path: file}})
	}
	return pick{Problems: []skills.Problem{whyMissing(spec, places, found.problems)}, pending: found.pending}
}

// mainOf returns the name of a directory's SKILL.md as it is spelled there, or "".
func mainOf(dir *gitwire.Entry) (main string) {
	if !dir.IsDir() {
		return ""
	}
	for _, entry := range dir.Children() {
		if strings.EqualFold(entry.Name(), skills.MainFile) && !entry.IsDir() && main != skills.MainFile {
			main = entry.Name()
		}
	}
	return main
}

// byName tries each directory of that name, with only the skills that could
// win against it. If none holds the name, any skill could.
func (c *chooser) byName(ctx context.Context, spec skills.Spec) pick {
	found, name := c.find(), skills.FoldName(spec.Skill)
	for i, file := range found.paths {
		if !c.inDirNamed(file, name) {
			continue
		}
		rivals := i
		for rivals > 0 && !skills.Outranks(found.paths[rivals-1], file) {
			rivals--
		}
		contenders := append(slices.Clone(found.paths[:rivals]), file)
		if !c.learn(ctx, contenders) {
			return pick{Paths: []string{file}, pending: true}
		}
		if skills.FoldName(c.headers[file].Name) == name {
			return c.decide(spec, contenders)
		}
	}
	if found.pending {
		return pick{pending: true}
	}
	if !c.learn(ctx, found.paths) {
		return pick{pending: true}
	}
	return c.decide(spec, found.paths)
}

func (c *chooser) inDirNamed(file, name string) bool {
	dir := path.Dir(file)
	if dir == "." {
		dir = c.repo
	}
	return skills.FoldName(path.Base(dir)) == name
}

// decide applies a spec to contenders whose headers are known.
func (c *chooser) decide(spec skills.Spec, contenders []string) pick {
	var list []*skills.Skill
	problems := slices.Clone(c.found.problems)
	for _, file := range contenders {
		if h := c.headers[file]; h.Name != "" {
			list = append(list, &skills.Skill{Name: h.Name, Origin: skills.Origin{Path: file}})
		} else {
			problems = append(problems, h.Problems...)
		}
	}
	if chosen := spec.Select(list); chosen != nil {
		return pick{Paths: []string{chosen[0].Path}, pending: c.found.pending}
	}
	problem := whyMissing(spec, list, problems)
	if note := c.submoduleNote(); note != "" && problem.Code == skills.CodeSkillNotFound {
		problem.Message += " (" + note + ")"
	}
	return pick{Problems: []skills.Problem{problem}, pending: c.found.pending}
}

const submoduleAdvice = "submodules are not fetched, so name the submodule's own repo in the spec"

func (c *chooser) submoduleNote() string {
	const most = 5
	paths := c.tree.Submodules()
	if len(paths) == 0 {
		return ""
	}
	if len(paths) > most {
		paths = append(paths[:most], fmt.Sprintf("and %d more", len(paths)-most))
	}
	return fmt.Sprintf("not searched: %s; %s", strings.Join(paths, ", "), submoduleAdvice)
}

func failure(code skills.Code, file, format string, args ...any) pick {
	problem := warning(code, file, format, args...)
	problem.Severity = skills.SeverityError
	return pick{Problems: []skills.Problem{problem}}
}

func warning(code skills.Code, file, format string, args ...any) skills.Problem {
	return skills.Problem{Code: code, Severity: skills.SeverityWarning, Path: file, Message: fmt.Sprintf(format, args...)}
}

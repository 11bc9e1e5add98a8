package mcpserver

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// files lists a skill's files, less those of any hidden skill that lies inside it.
func (s *service) files(ctx context.Context, skill skills.Skill) ([]skills.File, error) {
	files, err := skill.Content.Files(ctx)
	if err != nil || s.cfg.Visible == nil || skill.Dir == "" {
		return files, err
	}
	nested := nestedSkills(skill.Dir, files)
	if len(nested) == 0 {
		return files, nil
	}
	files = slices.Clone(files)
	all := s.cfg.Skills.View(ctx, skills.Filter{})
	for other := range all.All() {
		if other.Dir == "" || s.cfg.Visible(ctx, &other) {
			continue
		}
		for _, place := range append(all.AlsoAt(&other), other.Origin) {
			for _, dir := range nested[place.Dir] {
				files = slices.DeleteFunc(files, func(f skills.File) bool { return strings.HasPrefix(f.Path, dir) })
			}
		}
	}
	return files, nil
}

// nestedSkills maps the real directory of each skill among the files to the
// paths, with a final slash, by which they reach it.
func nestedSkills(root string, files []skills.File) map[string][]string {
	nested := map[string][]string{}
	for _, file := range files {
		dir, name := path.Split(file.Path)
		if dir == "" || !strings.EqualFold(name, skills.MainFile) {
			continue
		}
		// Either the directory or SKILL.md itself may be a link.
		inside, _ := filepath.EvalSymlinks(filepath.Join(root, filepath.FromSlash(dir)))
		nested[inside] = append(nested[inside], dir)
		if main, err := filepath.EvalSymlinks(filepath.Join(inside, name)); err == nil && filepath.Dir(main) != inside {
			nested[filepath.Dir(main)] = append(nested[filepath.Dir(main)], dir)
		}
	}
	delete(nested, "") // those that have just gone
	return nested
}

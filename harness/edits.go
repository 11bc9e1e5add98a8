package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natefinch/atomic"

	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A keeper saves what people and agents wrote in copies, and says where it went.
type keeper struct {
	// dir gets the [skillcopy.KeptDir]. Without one, an edited copy stays where it is.
	dir string
	// origins has, by directory name, the local skills of which this process wrote copies.
	// Only these are written to: a manifest lies in a repo, where anyone may have put it.
	origins map[string]*preparedSkill

	mu      sync.Mutex
	notices []skills.Problem
}

func (k *keeper) note(dir, format string, args ...any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.notices = append(k.notices, skills.Problem{
		Code: skills.CodeEditKept, Severity: skills.SeverityWarning, Path: dir, Message: fmt.Sprintf(format, args...),
	})
}

// saveEdits carries the edited files of a copy to its source, or else keeps them.
// It returns the added files that the copy need no longer hold.
func (d targetDir) saveEdits(root *os.Root, m manifest, isTracked func(string) bool) (saved []string, err error) {
	if m.Sums == nil {
		return nil, nil
	}
	unsaved := slices.DeleteFunc(m.Sums.Edited(root), isTracked)
	origin := d.keeper.origins[m.Name]
	switch {
	case origin != nil && origin.digest == m.Digest:
		unsaved = slices.DeleteFunc(unsaved, func(name string) bool { return d.writeBack(root, m, origin, name) })
		for _, name := range m.Sums.Added(root) {
			isOurs := name == ignoreName || name == ripgrepIgnoreName
			if !isOurs && !isTracked(name) && addToSource(root, m, origin, name) {
				saved = append(saved, name)
			}
		}
	case !d.published && d.keeper.dir != "": // the directory itself will go
		saved = m.Sums.Added(root)
		unsaved = append(unsaved, saved...)
	}
	if len(unsaved) == 0 {
		return saved, nil
	}
	kept, err := skillcopy.Keep(root, unsaved, d.keeper.dir, m.Name)
	if err != nil {
		return nil, fmt.Errorf("its edited files cannot be kept, so it stays: %w", err)
	}
	d.keeper.note(kept, "the copy of %s was edited; the edited files are kept in %s", m.Name, kept)
	return saved, nil
}

// writeBack gives an edited file to the source, unless the source's has changed too.
func (d targetDir) writeBack(root *os.Root, m manifest, s *preparedSkill, name string) bool {
	at := slices.IndexFunc(s.files, func(file skillfs.File) bool { return path.Join(m.Sub, file.Path) == name })
	if at < 0 || s.files[at].Real == "" {
		return false
	}
	source := filepath.VolumeName(s.skill.Dir) + filepath.FromSlash("/"+s.files[at].Real)
	edited, editedErr := root.ReadFile(name)
	now, sourceErr := os.ReadFile(source)
	if editedErr != nil || sourceErr != nil {
		return false
	}
	content := string(edited)
	sum, _ := skillcopy.Sum(strings.NewReader(string(now))) // a string is always read
	isUnchanged := sum == m.Sums[name]
	if s.files[at].Path == skills.MainFile {
		written := s.mainAt(filepath.Join(d.root.Name(), m.dir, m.Sub))
		content, isUnchanged = undoFormat(content, written, s), string(now) == s.raw
	}
	return string(now) == content || isUnchanged && atomic.WriteFile(source, strings.NewReader(content)) == nil
}

// undoFormat takes out of an edited SKILL.md what only its copy had: the paths
// that were filled in, and rewritten frontmatter that the edit left as it was.
func undoFormat(edited, written string, s *preparedSkill) string {
	unfilled := map[string]string{}
	before, after := slices.Collect(strings.Lines(s.main)), slices.Collect(strings.Lines(written))
	for i := range min(len(before), len(after)) {
		unfilled[strings.TrimRight(after[i], "\r\n")] = strings.TrimRight(before[i], "\r\n")
	}
	var out strings.Builder
	for line := range strings.Lines(edited) {
		content := strings.TrimRight(line, "\r\n")
		if original, ok := unfilled[content]; ok {
			line = original + line[len(content):]
		}
		out.WriteString(line)
	}
	doc, err := skills.Parse([]byte(s.raw), s.skill.Name)
	if err != nil {
		return out.String()
	}
	ownHeader, bodyIsRaw := strings.CutSuffix(s.raw, doc.Body)
	body, headerIsUnedited := strings.CutPrefix(out.String(), strings.TrimSuffix(s.main, doc.Body))
	if bodyIsRaw && headerIsUnedited && strings.HasSuffix(s.main, doc.Body) {
		return ownHeader + body
	}
	return out.String()
}

// addToSource copies a new file in the skill's directory, unless the source has one of that name.
func addToSource(root *os.Root, m manifest, s *preparedSkill, name string) bool {
	if !skillfs.Within(name, m.Sub) {
		return false
	}
	source, err := os.OpenRoot(s.skill.Dir)
	if err != nil {
		return false
	}
	defer source.Close()
	files := skillcopy.FilesIn(root, []string{name})
	files[0].Path = skillfs.Relative(name, m.Sub)
	_, err = skillcopy.Write(context.Background(), source, ".", files)
	return err == nil
}

// isEdited reports whether a copy has a file that is not as it was written.
func (d targetDir) isEdited(m manifest) bool {
	root, err := d.root.OpenRoot(m.dir)
	if err != nil {
		return false
	}
	defer root.Close()
	return len(m.Sums.Edited(root)) > 0
}

// obstacle returns what others left at the path of a copy's file, or in the place of a directory above it.
func (d targetDir) obstacle(m manifest, name string) string {
	at := ""
	for segment := range strings.SplitSeq(name, "/") {
		at = path.Join(at, segment)
		info, err := d.root.Lstat(path.Join(m.dir, at))
		if err != nil {
			return ""
		}
		if !info.IsDir() {
			break
		}
	}
	return at
}

// moveAside keeps something that stands in the way of a copy's file.
func (d targetDir) moveAside(m manifest, name string) error {
	kept, err := skillcopy.NewKeptDir(d.keeper.dir, m.Name)
	if err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(d.root.Name(), m.dir, name), filepath.Join(kept, path.Base(name))); err != nil {
		return errors.Join(err, os.Remove(kept))
	}
	d.keeper.note(kept, "%s was left in an earlier copy of %s, which now has its own; it is kept in %s",
		name, m.Name, kept)
	return nil
}

package store

import (
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// These methods take the ids of skills that the transaction has found in its workspace.

// SetFiles replaces all the files of a skill.
func (t *Tx) SetFiles(skillID string, files []feed.File) error {
	if err := t.exec(`DELETE FROM files WHERE skill_id = $1`, skillID); err != nil {
		return err
	}
	for _, f := range files {
		err := t.exec(`INSERT INTO files VALUES ($1, $2, $3, $4, $5)`,
			skillID, f.Path, f.Executable, len(f.Data), f.Data)
		if err != nil {
			return err
		}
	}
	return nil
}

// SetText replaces a skill's SKILL.md.
func (t *Tx) SetText(skillID string, text []byte) error {
	return t.exec(`UPDATE files SET size = $3, data = $4 WHERE skill_id = $1 AND path = $2`,
		skillID, skills.MainFile, len(text), text)
}

// Text returns a skill's SKILL.md.
func (t *Tx) Text(skillID string) (string, error) {
	text, err := one(t, single[string], `SELECT data FROM files WHERE skill_id = $1 AND path = $2`,
		skillID, skills.MainFile)
	if text == nil {
		return "", err
	}
	return *text, nil
}

// FileList describes a skill's files, by path.
func (t *Tx) FileList(skillID string) ([]client.File, error) {
	columns := func(f *client.File) []any { return []any{&f.Path, &f.Size, &f.Executable} }
	list, err := all(t, columns, `SELECT path, size, executable FROM files WHERE skill_id = $1`, skillID)
	// The two databases collate differently.
	slices.SortFunc(list, func(a, b client.File) int { return strings.Compare(a.Path, b.Path) })
	return list, err
}

// Files returns the files of each of the skills, by path.
func (t *Tx) Files(skillIDs []string) (map[string][]feed.File, error) {
	if len(skillIDs) == 0 {
		return nil, nil
	}
	type row struct {
		skillID string
		feed.File
	}
	columns := func(r *row) []any { return []any{&r.skillID, &r.Path, &r.Executable, &r.Data} }
	rows, err := all(t, columns, `SELECT skill_id, path, executable, data FROM files WHERE skill_id `+t.db.inList("$1"),
		asJSON{skillIDs})
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.Path, b.Path) })
	files := make(map[string][]feed.File, len(skillIDs))
	for _, r := range rows {
		if r.Data == nil {
			r.Data = []byte{}
		}
		files[r.skillID] = append(files[r.skillID], r.File)
	}
	return files, err
}

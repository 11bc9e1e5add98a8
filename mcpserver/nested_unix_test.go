//go:build unix

package mcpserver

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/skills"
)

func TestHiddenSkillIsWithheldFromEveryPlaceInAnother(t *testing.T) {
	t.Parallel()
	dir, secret := t.TempDir(), &fstest.MapFile{Data: []byte(skills.Compose("secret", "d", nil, "Hush."))}
	err := os.CopyFS(dir, fstest.MapFS{
		"SKILL.md": {Data: []byte(skills.Compose("outer", "d", nil, "Steps."))}, "notes.md": {}, "a/SKILL.md": secret, "copy/SKILL.md": secret,
	})
	if err == nil {
		err = os.Symlink("a", filepath.Join(dir, "link"))
	}
	if err != nil {
		t.Fatal(err)
	}
	p := open(t, Config{
		Skills:  skills.NewManager(skills.Scan(t.Context(), skills.ScanConfig{Dir: dir})),
		Visible: func(_ context.Context, s *skills.Skill) bool { return s.Name != "secret" },
	})
	contains(t, p.text("get_skill", `{"skill_id": "outer"}`), "notes.md")
	for _, place := range []string{"a", "copy", "link"} {
		p.fails("read_skill_file", `{"skill_id": "outer", "path": "`+place+`/SKILL.md"}`, skills.CodeFileNotFound)
	}
}

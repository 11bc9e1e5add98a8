package globalskills

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// forgeField replaces one field of a snapshot's manifest, and seals the result.
func (w *world) forgeField(served *revisionCopy, field, value string) {
	name := filepath.Join(served.snapshot.FS().Dir, "../manifest")
	manifest, err := sealed.ReadFile[map[string]json.RawMessage](served.key, name)
	must(w.t, err)
	manifest[field] = json.RawMessage(value)
	data, err := sealed.Encode(served.key, manifest)
	must(w.t, err)
	overwrite(w.t, name, string(data))
}

func TestAForgedManifestDoesNotOrderLockedNamesakes(t *testing.T) {
	w := kitWith(t, gittest.Files{s + "deploy/SKILL.md": ok("deploy"), "docs/deploy/SKILL.md": ok("deploy") + "Old."})
	w.cfg.Lock = w.lock(everything)
	w.forgeField(w.fetch(everything).copies[0], "ranks", `{"docs/deploy/SKILL.md": -1}`)
	w.fetch(everything).has("deploy deploy", "").at(s + "deploy/SKILL.md").took(0)
}

func TestAForgedManifestDoesNotFreeAHiddenSkillsFiles(t *testing.T) {
	w := kitAt(t, gittest.Commit{
		Files: gittest.Files{s + "deploy/SKILL.md": ok("deploy"), s + "prod/SKILL.md": ok("prod"), s + "prod/keys": "K"},
		Links: map[string]string{s + "deploy/keys": "../prod/keys"},
	})
	w.cfg.Lock = w.lock(deploy)
	w.forgeField(w.fetch(deploy).lists("SKILL.md keys").copies[0], "owners", `{}`)
	notProd := skills.Filter{Visible: func(s *skills.Skill) bool { return s.Name != "prod" }}
	skill, err := skills.NewManager(w.fetch(deploy).Set).View(t.Context(), notProd).Get("deploy")
	must(t, err)
	if files, err := skill.Content.Files(t.Context()); len(files) != 1 {
		t.Errorf("the files are %v (%v)", files, err)
	}
	if _, err := skill.Content.Open(t.Context(), "keys"); skills.CodeOf(err) != skills.CodeFileNotFound {
		t.Errorf("opening the hidden skill's file gave %v", err)
	}
	w.expectRequests(0)
}

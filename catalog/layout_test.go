package catalog

import (
	"fmt"
	"io"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/skills"
)

func rakeWith(dir string, outside ...feed.File) feed.Skill {
	skill := feedtest.Skill("rake", "Rake.")
	skill.Files = []feed.File{{Path: "go.sh", Data: []byte("own")}}
	skill.Outside = &feed.Outside{Dir: dir, Files: outside}
	return skill
}

func TestOutsideFilesAreListedApart(t *testing.T) {
	w := newWorld(t)
	w.Put("team", rakeWith("garden/skills/rake",
		feed.File{Path: "../../NOTES.md", Data: []byte("notes")},
		feed.File{Path: "../hoe/tips.md", Owners: []feed.Owner{{Name: "hoe"}}}))
	c := w.tick(w.open("token", "team"))
	content := w.set(c).All()[0].Content
	listing, err := skills.ListFiles(t.Context(), content)
	w.must(err)
	got := listing.Dir
	for _, file := range append(listing.Files, listing.Outside...) {
		got += fmt.Sprintf(" %s:%d", file.Path, len(file.Owners))
	}
	if want := "garden/skills/rake SKILL.md:0 go.sh:0 ../../NOTES.md:0 ../hoe/tips.md:1"; got != want {
		t.Errorf("the listing is %q, want %q", got, want)
	}
	notes, err := listing.Outside[0].Open()
	w.must(err)
	if data, _ := io.ReadAll(notes); string(data) != "notes" {
		t.Errorf("NOTES.md is %q", data)
	}
	if own, _ := content.Files(t.Context()); len(own) != 2 {
		t.Errorf("the skill's own files are %v", own)
	}
	if _, err := content.Open(t.Context(), "../hoe/tips.md"); skills.CodeOf(err) != skills.CodeFileNotFound {
		t.Errorf("Open of an outside file: %v", err)
	}
	w.must(c.Revoke(t.Context(), "team"))
	if _, err := listing.Outside[0].Open(); skills.CodeOf(err) != skills.CodeSkillNotFound {
		t.Errorf("after a revocation: %v", err)
	}
}

func TestOutsideFilesStayInTheirTree(t *testing.T) {
	for dir, name := range map[string]string{"rake": "../../x", "../rake": "../x", "a/rake": "x", "": "../x"} {
		w := worldIn(t, t.TempDir(), 2)
		w.Put("team", rakeWith(dir, feed.File{Path: name}))
		w.want(w.tick(w.open("token", "team")), "warning:invalid_skill")
	}
}

func TestWhoMayInvokeASkillSurvives(t *testing.T) {
	w := newWorld(t)
	skill := feedtest.Skill("rake", "---\nuser-invocable: false\n---\nRake.")
	skill.Files = []feed.File{{Path: "agents/openai.yaml", Data: []byte("policy:\n  allow_implicit_invocation: false\n")}}
	w.Put("team", skill)
	got := w.set(w.tick(w.open("token", "team"))).All()[0]
	if !got.PersonHidden {
		t.Error("it is offered to a person")
	}
	if !got.ModelHidden {
		t.Error("it is offered to the model")
	}
}

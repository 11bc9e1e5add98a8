package globalskills

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// object writes any object to acme/kit, also one that git would not make.
func (w *world) object(kind, text string) string {
	file := filepath.Join(w.t.TempDir(), "object")
	must(w.t, os.WriteFile(file, []byte(text), 0o644))
	return gittest.MustGit(w.t, w.Dir(kit), "hash-object", "-w", "--literally", "-t", kind, file)
}

func row(mode, name, id string) string {
	raw, _ := hex.DecodeString(id)
	return mode + " " + name + "\x00" + string(raw)
}

func (w *world) dir(name, rows string) string { return row("40000", name, w.object("tree", rows)) }

func (w *world) file(name, text string) string { return row("100644", name, w.object("blob", text)) }

// many returns count rows with one object.
func many(count int, mode, id string) string {
	var rows strings.Builder
	for i := range count {
		rows.WriteString(row(mode, fmt.Sprintf("n%05d", i), id))
	}
	return rows.String()
}

func (w *world) setRoot(rows string) {
	commit := gittest.MustGit(w.t, w.Dir(kit), "commit-tree", "-m", "forged", w.object("tree", rows))
	gittest.MustGit(w.t, w.Dir(kit), "update-ref", "refs/heads/main", commit)
}

func TestUnsafeTrees(t *testing.T) {
	w := deployKit(t)
	around := t.TempDir()
	w.cfg.Cache = cache.Open(filepath.Join(around, "cache"))
	escape := w.file("escaped", "ESCAPED")
	up := escape
	for range 6 {
		up = w.dir("..", up)
	}
	w.setRoot(w.dir("x", up+w.dir(".git", escape)+w.file(filepath.Join(around, "escaped"), "ESCAPED")+
		w.file("Readme", "upper")+w.file("SKILL.md", ok("x"))+w.dir("readme", escape)+w.file("skill.md", "ESCAPED")))
	got := w.fetch("acme/kit:x").has("x", strings.TrimSpace(strings.Repeat("invalid_skill ", 5)))
	got.lists("Readme SKILL.md").reads("Readme", "upper").says(`".."`, `".git"`, "letter case")
	for _, name := range filesUnder(t, around) {
		if filepath.Base(name) == "escaped" {
			t.Errorf("wrote %s", name)
		}
	}
}

func TestTreeBomb(t *testing.T) {
	w := deployKit(t)
	rows := w.file("SKILL.md", ok("x"))
	for range 12 {
		rows = many(10, "40000", w.object("tree", rows))
	}
	w.setRoot(rows)
	w.fetch("acme/kit:*").has("", "fetch_failed").says("too large").took(2)
}

func TestOversizeSkillsAreSkipped(t *testing.T) {
	w := deployKit(t)
	mebibyte := w.object("blob", strings.Repeat("m", 1<<20))
	w.setRoot(w.dir("good", w.file("SKILL.md", ok("good"))) +
		w.dir("heavy", w.file("SKILL.md", ok("heavy"))+many(skills.MaxSkillSize>>20, "100644", mebibyte)) +
		w.dir("many", w.file("SKILL.md", ok("many"))+many(skills.MaxSkillFiles, "100644", w.object("blob", "x"))))
	w.fetch("acme/kit:*").has("good", "too_large too_large")
	w.fetch("acme/kit:many", "acme/kit:good").has("good", "too_large").failed()

	w.emptyCache()
	heavy := w.object("tree", w.file("SKILL.md", ok("a"))+many(selection.MaxBytes>>20/16, "100644", mebibyte))
	w.setRoot(many(16, "40000", heavy))
	w.fetch("acme/kit:*").has("", "too_large").says("name fewer")

	full := w.object("tree", w.file("SKILL.md", ok("a"))+many(selection.MaxFiles/40, "100644", w.object("blob", "x")))
	w.setRoot(many(41, "40000", full))
	w.fetch("acme/kit:*").has("", "too_large").says("name fewer")
}

func TestLongPath(t *testing.T) {
	long := strings.Repeat(strings.Repeat("d", 200)+"/", 4) + "f"
	kitWith(t, gittest.Files{"x/SKILL.md": ok("x"), "x/" + long: ""}).fetch("acme/kit:x").has("x", "invalid_skill").lists("SKILL.md")
}

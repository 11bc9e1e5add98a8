package skills_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

// blocker is a source of nothing but blocks.
type blocker struct {
	*skills.Set
	rules []skills.Rule
}

func (b *blocker) Rules() []skills.Rule { return b.rules }

func (b *blocker) block(t *testing.T, patterns ...string) {
	t.Helper()
	var blocks []skills.Block
	for _, pattern := range patterns {
		blocks = append(blocks, skills.Block{Pattern: pattern, Reason: "unsafe"})
	}
	var err error
	if b.rules, err = skills.BlockRules(blocks); err != nil {
		t.Fatal(err)
	}
}

// countedContent counts the files that are opened.
type countedContent struct {
	skills.Content
	opened *int
}

func (c countedContent) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	*c.opened++
	return c.Content.Open(ctx, path)
}

// blockable returns skills of several sources, and how often their files were opened.
func blockable(t *testing.T) (set *skills.Set, opened *int) {
	opened = new(int)
	var list []*skills.Skill
	for _, skill := range []skills.Skill{
		{ID: "acme/kit:audit", Name: "audit", Origin: skills.Origin{Repo: "acme/kit"}, Priority: skills.PriorityNamed},
		{ID: "github.com/acme/kit:build", Name: "build", Origin: skills.Origin{Repo: "github.com/acme/kit"}},
		{ID: "catalog:sk_1", Name: "clean", Origin: skills.Origin{Publisher: "acme/kit"}},
		{ID: "acme-evil/kit:deploy", Name: "deploy", Origin: skills.Origin{Repo: "acme-evil/kit"}},
		{ID: "home:edit", Name: "Edit"},
	} {
		dir := t.TempDir()
		text := skills.Compose(skill.Name, "About it.", nil, "Do it.")
		if err := os.WriteFile(filepath.Join(dir, skills.MainFile), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		scanned := skills.Scan(t.Context(), skills.ScanConfig{Dir: dir, Layout: skills.Collection}).All()[0]
		skill.Content = countedContent{scanned.Content, opened}
		list = append(list, &skill)
	}
	return skills.NewSet(list, nil), opened
}

func offered(t *testing.T, m *skills.Manager) string {
	var names []string
	for skill := range m.View(t.Context(), skills.Filter{}).All() {
		names = append(names, skill.Name[:1])
	}
	return strings.Join(names, "")
}

func TestBlocksHideByNameIDAndRepoWithoutReading(t *testing.T) {
	set, opened := blockable(t)
	registry := &blocker{}
	m := skills.NewManager(set, registry)
	for pattern, want := range map[string]string{
		"edit": "abcd", "?UDI*": "bcdE", "home:edit": "abcd", "sk_1": "abdE", "catalog:sk_1": "abdE",
		"acme/kit": "dE", "acme/*": "dE", "github.com/acme/kit.git": "dE", "acme/kit:clean": "abdE", "other": "abcdE",
	} {
		registry.block(t, pattern)
		if got := offered(t, m); got != want {
			t.Errorf("blocking %s leaves %q, want %q", pattern, got, want)
		}
	}
	if *opened > 0 {
		t.Errorf("%d files were read", *opened)
	}
}

func TestABlockedDigestHashesEachSkillOnce(t *testing.T) {
	set, opened := blockable(t)
	registry := &blocker{}
	m := skills.NewManager(set, registry)
	registry.block(t, strings.ToUpper(m.View(t.Context(), skills.Filter{}).Why("deploy").Digest))
	*opened = 0
	for range 3 {
		if got := offered(t, m); got != "abcE" {
			t.Fatalf("the block leaves %q", got)
		}
	}
	if *opened != len(set.All()) {
		t.Errorf("%d files were read", *opened)
	}
}

func TestABlockIsAProblemUnlessTheSkillIsExcludedAnyway(t *testing.T) {
	set, _ := blockable(t)
	registry := &blocker{}
	registry.block(t, "audit", "edit", "deploy")
	m := skills.NewManager(set, registry)
	excluded, _ := skills.PatternRules(nil, []string{"deploy"})
	m.SetRules(excluded...)
	view := m.View(t.Context(), skills.Filter{})
	var got string
	for _, problem := range view.Problems() {
		got += string(problem.Severity) + " " + problem.String() + "\n"
	}
	want := `error blocked: acme/kit:audit is withheld: it is blocked by the registry's pattern "audit": unsafe
warning blocked: home:edit is withheld: it is blocked by the registry's pattern "edit": unsafe
`
	if got != want {
		t.Errorf("the problems are\n%s", got)
	}
	if why := view.Why("edit"); len(why.Problems) != 1 {
		t.Errorf("why has the problems %v", why.Problems)
	}
}

func TestABadBlockLeavesTheOthersInForce(t *testing.T) {
	for _, pattern := range []string{"", "a[", "sha256:abc", "https://example.com/a/b", "acme/kit@v1:x", "acme/"} {
		rules, err := skills.BlockRules([]skills.Block{{Pattern: pattern}, {Pattern: "deploy"}})
		if err == nil {
			t.Errorf("%q is accepted", pattern)
		}
		if len(rules) != 1 {
			t.Errorf("%q leaves %d rules", pattern, len(rules))
		}
	}
}

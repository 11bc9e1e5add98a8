package adk_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/examples/adk"
	"github.com/skilldriver/skilldriver/skills"
)

func manager(files map[string]string) *skills.Manager {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return skills.NewManager(skills.Scan(context.Background(), skills.ScanConfig{Layout: skills.Collection, FS: tree}))
}

func Example() {
	pdf := manager(map[string]string{"pdf/SKILL.md": "---\nname: PDF Tools\ndescription: Forms: fill them\nargument-hint: [a] [b]\n---\nUse qpdf."})
	text, err := fs.ReadFile(adk.FS(context.Background(), pdf, skills.Filter{}), "pdf-tools/SKILL.md")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(text))
	// Output:
	// ---
	// name: "pdf-tools"
	// description: "Forms: fill them"
	// ---
	// Use qpdf.
}

// TestEverySkillMeetsADKsRules checks what ADK's source demands of each
// directory before it lists any.
func TestEverySkillMeetsADKsRules(t *testing.T) {
	headers := []string{
		"name: plain\ndescription: d\nversion: 1.10\nmetadata: {a: {b: c}}",
		"name: my_skill\ndescription: |\n  two\n  ---\n  lines",
		"name: my-skill\ndescription: \"say \\\"x\\\" \\e \\\\\"",
		"name: 部署\ndescription: " + strings.Repeat("长", 500),
		"name: " + strings.Repeat("long-", 20) + "\ndescription: d",
		"name: '123'",
	}
	files := map[string]string{"hidden/SKILL.md": "---\nname: hidden\ndescription: d\ndisable-model-invocation: true\n---\n"}
	for i, header := range headers {
		files[fmt.Sprint(i, "/SKILL.md")] = "\uFEFF---\n" + header + "\n---\n"
	}
	tree := adk.FS(t.Context(), manager(files), skills.Filter{})
	dirs, err := fs.ReadDir(tree, ".")
	if err != nil || len(dirs) != len(headers) {
		t.Fatalf("got %v, %v", dirs, err)
	}
	for _, dir := range dirs {
		text, readErr := fs.ReadFile(tree, dir.Name()+"/SKILL.md")
		rest, opened := strings.CutPrefix(string(text), "---\n")
		header, _, closed := strings.Cut(rest, "\n---\n")
		var got struct{ Name, Description string }
		decoder := yaml.NewDecoder(strings.NewReader(header))
		decoder.KnownFields(true)
		if err := errors.Join(readErr, decoder.Decode(&got)); err != nil || !dir.IsDir() || !opened || !closed ||
			got.Name != dir.Name() || len(got.Name) > 64 || !regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`).MatchString(got.Name) ||
			got.Description == "" || len(got.Description) > 1024 {
			t.Errorf("%s: %v\n%s", dir.Name(), err, text)
		}
	}
}

func TestResourcesAndRevocation(t *testing.T) {
	source := manager(map[string]string{"a/SKILL.md": "Text.", "a/scripts/deep/go.sh": "run", "a/references/more.md": "more"})
	tree := adk.FS(t.Context(), source, skills.Filter{})
	var found []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found = append(found, name)
		}
		return err
	})
	if want := []string{"a/SKILL.md", "a/references/more.md", "a/scripts/deep/go.sh"}; err != nil || !slices.Equal(found, want) {
		t.Errorf("found %v, %v", found, err)
	}
	if got, err := fs.ReadFile(tree, "a/scripts/deep/go.sh"); string(got) != "run" {
		t.Errorf("got %q, %v", got, err)
	}
	wantMissing := func(names ...string) {
		for _, name := range names {
			if _, err := fs.Stat(tree, name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	wantMissing("b/SKILL.md", "a/assets", "a/../a/SKILL.md")
	source.SetSources()
	wantMissing("a/SKILL.md", "a/references/more.md")
}

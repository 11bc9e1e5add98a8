package harness_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/skills"
)

func Example() {
	ctx := context.Background()
	manager := skills.NewManager(skills.Scan(ctx, skills.ScanConfig{Layout: skills.Collection, FS: fstest.MapFS{
		"deploy/SKILL.md": {Data: []byte("---\nname: deploy\ndescription: Ship a release.\n---\nTag, then push.\n")},
	}}))
	project, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Fatal(err)
	}
	claude, err := harness.Lookup("claude")
	if err != nil {
		log.Fatal(err)
	}

	published := harness.Publish(claude, project)
	problems := published.Update(ctx, slices.Collect(manager.View(ctx, skills.Filter{}).All()))
	_, err = os.Stat(filepath.Join(project, ".claude/skills/deploy/SKILL.md"))
	fmt.Println("published:", err == nil, problems)

	published.Close()
	fmt.Println("the project is empty again:", os.Remove(project) == nil)
	// Output:
	// published: true []
	// the project is empty again: true
}

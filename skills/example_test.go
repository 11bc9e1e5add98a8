package skills_test

import (
	"context"
	"fmt"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/skills"
)

func Example() {
	ctx := context.Background()
	tree := fstest.MapFS{
		"deploy/SKILL.md": {Data: []byte("---\nname: deploy\ndescription: Ship order: build, then tag\n---\nRun make release.")},
		"broken/SKILL.md": {Data: []byte("---\nname: broken\n")},
	}
	manager := skills.NewManager(skills.Scan(ctx, skills.ScanConfig{FS: tree}))

	view := manager.View(ctx, skills.Filter{ForModel: true})
	found, _ := view.Search(ctx, "shipping a build", 5)
	doc, _ := found[0].Content.Document(ctx)
	fmt.Println(found[0].ID, "-", doc.Body)
	fmt.Println(view.Why("broken").Problems[0])
	// Output:
	// dir:deploy - Run make release.
	// invalid_skill: broken/SKILL.md:1: the frontmatter that opens here never closes; end it with a line that holds only `---`
}

// A manager's rules bind every view of it, and Why gives their reasons.
func ExampleManager_SetRules() {
	ctx := context.Background()
	manager := skills.NewManager(skills.Scan(ctx, skills.ScanConfig{FS: fstest.MapFS{
		"deploy-prod/SKILL.md":    {Data: []byte("Deploy to production.")},
		"deploy-staging/SKILL.md": {Data: []byte("Deploy to staging.")},
	}}))
	rules, err := skills.PatternRules(nil, []string{"*-prod"})
	if err != nil {
		fmt.Println(err)
		return
	}
	manager.SetRules(rules...)

	view := manager.View(ctx, skills.Filter{})
	fmt.Println(view.Len(), "skill")
	fmt.Println(view.Why("deploy-prod").Reasons[0])
	// Output:
	// 1 skill
	// it is filtered out by the exclude pattern "*-prod"
}

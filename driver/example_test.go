package driver_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/skills"
)

func ExampleStart() {
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	text := "---\nname: deploy\ndescription: Ships.\n---\n"
	_ = os.CopyFS(dir, fstest.MapFS{".agents/skills/deploy/SKILL.md": {Data: []byte(text)}})

	ctx := context.Background()
	cfg := driver.Config{WorkDir: dir, CacheDir: dir, NoHome: true, GlobalSkills: []string{"acme/kit@deploy"}}
	run, err := driver.Start(ctx, cfg)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer run.Close()
	view := run.Skills().View(ctx, skills.Filter{ForModel: true})
	for skill := range view.All() {
		fmt.Println(skill.ID, skill.Path)
	}
	fmt.Println(view.Problems()[0].Message)
	// Output:
	// workdir:deploy .agents/skills/deploy/SKILL.md
	// "acme/kit@deploy" is not a skill spec: write acme/kit:deploy for the skill deploy, or acme/kit@deploy:SKILL for a skill at that ref
}

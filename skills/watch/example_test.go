package watch_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/skills"
	"github.com/skilldriver/skilldriver/skills/watch"
)

func Example() {
	dir, err := os.MkdirTemp("", "skills")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	scanner := skills.NewScanner(skills.ScanConfig{Dir: dir})
	source := watch.New(scanner, scanner.Scan(ctx), nil)
	manager := skills.NewManager(source)
	changed := make(chan struct{}, 1)
	defer manager.Subscribe(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})()
	go func() { _ = source.Run(ctx) }()

	text := skills.Compose("deploy", "Ship a release.", nil, "Tag, then push.")
	if err := os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o644); err != nil {
		fmt.Println(err)
		return
	}
	for manager.View(ctx, skills.Filter{}).Len() == 0 {
		<-changed
	}
	for skill := range manager.View(ctx, skills.Filter{}).All() {
		fmt.Println(skill.ID, "-", skill.Description)
	}
	// Output: dir:deploy - Ship a release.
}

package render_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

func Example() {
	ctx := context.Background()
	manager := skills.NewManager(skills.Scan(ctx, skills.ScanConfig{Layout: skills.Collection, FS: fstest.MapFS{
		"move/SKILL.md": {Data: []byte("---\nname: move\ndescription: Moves.\narguments: what to\n---\nMove $what to $to.")},
	}}))
	renderer := render.New(render.Config{Skills: manager})
	defer renderer.Close()

	skill, err := manager.View(ctx, skills.Filter{}).Get("move")
	if err != nil {
		log.Print(err)
		return
	}
	text, err := renderer.Render(ctx, skill, render.Request{Arguments: render.Split(`"the pots" shed`)})
	if err != nil {
		log.Print(err)
		return
	}
	_, instructions, _ := strings.Cut(text, "\n\n") // the lines above name the skill and its directory
	fmt.Print(instructions)
	// Output: Move the pots to shed.
}

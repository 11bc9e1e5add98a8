package skilldriver

import (
	"context"
	"time"

	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/render"
)

// oneShotLinger is how long the directories of a [Config.OneShot] agent outlast
// it, since what it printed is the task of an agent that starts afterwards.
const oneShotLinger = 24 * time.Hour

func (a *Agent) newRenderer() *render.Renderer {
	cfg := render.Config{Skills: a.Skills(), WorkDir: a.run.WorkDir(), Logger: a.cfg.Logger}
	if a.cfg.OneShot {
		cfg.Linger = oneShotLinger
	}
	return render.New(cfg)
}

// Renderer returns what gives the skills' text and directories, here and over MCP. The agent closes it.
func (a *Agent) Renderer() *render.Renderer { return a.renderer() }

// Prompt returns a skill's instructions as a task for a model, with its paths and
// these arguments filled in. The directory that they name lasts until Close, or
// with [Config.OneShot] for a day.
func (a *Agent) Prompt(ctx context.Context, nameOrID string, arguments ...string) (string, error) {
	skill, err := a.View(ctx).Get(nameOrID)
	if err != nil {
		return "", err
	}
	a.noteUse(ctx, mcpserver.Event{Type: mcpserver.EventLoad, Via: "prompt", Caller: Caller(ctx), Skill: &skill})
	return a.renderer().Render(ctx, skill, render.Request{Arguments: render.Words(arguments...), Caller: Caller(ctx)})
}

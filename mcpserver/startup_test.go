package mcpserver

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// takes checks the time that f takes on the clock of a synctest bubble.
func takes(t *testing.T, want time.Duration, f func()) {
	t.Helper()
	start := time.Now()
	if f(); time.Since(start) != want {
		t.Errorf("took %v, want %v", time.Since(start), want)
	}
}

func TestQuickStartIsInTheHandshake(t *testing.T) {
	set := scan(t, basicSkills().write(t, t.TempDir()))
	synctest.Test(t, func(t *testing.T) {
		start, manager := newSlowStart(), skills.NewManager()
		time.AfterFunc(100*time.Millisecond, func() { manager.SetSources(set); close(start.ready) })
		takes(t, 100*time.Millisecond, func() {
			p := open(t, Config{Skills: manager, Startup: start})
			contains(t, p.InitializeResult().Instructions, "- deploy: ")
			lacks(t, p.getSkillDescription()+p.text(toolList, `{}`), "loading", "pending")
		})
	})
}

func TestSlowStart(t *testing.T) {
	set := scan(t, basicSkills().write(t, t.TempDir()))
	synctest.Test(t, func(t *testing.T) {
		start := newSlowStart()
		s := newServer(t, Config{Skills: skills.NewManager(set), Startup: start})
		var p peer
		var progress, changes atomic.Int32
		takes(t, greetingWait, func() {
			p = connect(t, overPipes(t, s.ServeStdio), "2025-11-25", &sdk.ClientOptions{
				ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changes.Add(1) },
				ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
					contains(t, r.Params.Message, "clone acme/app")
					progress.Add(1)
				},
			})
		})
		contains(t, p.InitializeResult().Instructions, "still loading", "- deploy: ")
		takes(t, 0, func() { contains(t, p.getSkillDescription(), "still loading") })
		takes(t, 0, func() { p.text(toolGet, `{"skill_id": "dir:deploy"}`) })
		takes(t, defaultStartupWait, func() {
			params := &sdk.CallToolParams{Name: toolList}
			params.SetProgressToken("p")
			result, err := p.CallTool(t.Context(), params)
			check(t, err)
			contains(t, textOf(result), `"pending":["clone acme/app"]`, "dir:deploy")
		})
		takes(t, defaultStartupWait/10, func() {
			contains(t, p.fails(toolGet, `{"skill_id": "later"}`, skills.CodeSkillNotFound), "still loading", "clone acme/app")
		})

		time.AfterFunc(time.Second/2, func() { close(start.ready) })
		takes(t, time.Second/2, func() { lacks(t, p.text(toolSearch, `{"query": "deploy"}`), "pending") })
		synctest.Wait()
		if progress.Load() < 20 || changes.Load() != 1 {
			t.Errorf("%d progress notifications and %d changes", progress.Load(), changes.Load())
		}
	})
}

func TestFailedStart(t *testing.T) {
	t.Parallel()
	start := newSlowStart()
	start.err = skills.Errorf(skills.CodeCloneFailed, "acme/app was not found")
	close(start.ready)
	p := open(t, Config{Skills: basicSkills().manager(t), Startup: start})
	contains(t, p.InitializeResult().Instructions, "acme/app was not found")
	contains(t, p.fails(toolList, `{}`, skills.CodeStartFailed), "acme/app was not found")
	p.fails(toolGet, `{"skill_id": "deploy"}`, skills.CodeStartFailed)
}

func TestStartUpNamesNothingWhileSkillsAreHidden(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := newSlowStart()
		p := open(t, Config{Skills: skills.NewManager(), Startup: start, Visible: func(context.Context, *skills.Skill) bool { return false }})
		contains(t, p.text(toolList, `{}`), `"pending":["start-up"]`)
		start.err = errors.New("acme/app was not found")
		close(start.ready)
		lacks(t, p.fails(toolList, `{}`, skills.CodeStartFailed), "acme")
	})
}

// repeatUntil repeats change until each channel has had a signal, since a client
// may still be opening its stream for notifications.
func repeatUntil(t *testing.T, change func(), signals ...chan struct{}) {
	t.Helper()
	timeout := time.After(30 * time.Second)
	for len(signals) > 0 {
		change()
		select {
		case <-signals[0]:
			signals = signals[1:]
		case <-time.After(50 * time.Millisecond):
		case <-timeout:
			t.Fatal("no notification came")
		}
	}
}

func TestListChanged(t *testing.T) {
	everywhere(t, func(t *testing.T, dial dialer) {
		manager, set := skills.NewManager(), scan(t, basicSkills().write(t, t.TempDir()))
		tools, prompts, resources := make(chan struct{}, 1000), make(chan struct{}, 1000), make(chan struct{}, 1000)
		p := dial(newServer(t, Config{Skills: manager}), &sdk.ClientOptions{
			ToolListChangedHandler:     func(context.Context, *sdk.ToolListChangedRequest) { tools <- struct{}{} },
			PromptListChangedHandler:   func(context.Context, *sdk.PromptListChangedRequest) { prompts <- struct{}{} },
			ResourceListChangedHandler: func(context.Context, *sdk.ResourceListChangedRequest) { resources <- struct{}{} },
		})
		lacks(t, p.getSkillDescription(), "deploy")
		repeatUntil(t, func() { manager.SetSources(set) }, tools, prompts, resources)
		contains(t, p.getSkillDescription(), "deploy")
	})
}

package mcpserver

import (
	"context"
	"log/slog"
	"time"

	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

// Config says what to serve. Only Skills is required.
type Config struct {
	Skills *skills.Manager
	// Renderer gives the skills' text and directories. The caller closes it. By
	// default the server has one of its own, for the current directory.
	Renderer *render.Renderer
	// Note, if set, gives a few lines more for the server's instructions.
	Note func() string
	// Startup is the start-up that is still filling Skills. Nil means ready.
	Startup Startup
	// StartupWait bounds how long a call waits for Startup before it answers
	// with what is there. The default is 20 seconds.
	StartupWait time.Duration
	// Visible decides from a request's context which skills its caller may see.
	// A hidden skill answers like a missing one on every path. It may be called
	// for every skill in one request, and from several goroutines. While it is
	// set, or Skills has rules, answers leave out problems and start-up steps,
	// which could name a hidden skill.
	Visible func(context.Context, *skills.Skill) bool
	// Tools names the tools that the agent has besides those on this server. A
	// flow template that needs any other is not offered.
	Tools []string
	// HasTool, if set, adds to Tools those for which it is true. It is asked at
	// each request, so its answers may change.
	HasTool func(name string) bool
	// OnEvent is called for each search, load and read, before the answer is
	// sent and from several goroutines.
	OnEvent func(context.Context, Event)
	// Editor, if set, adds the tools that write to a registry.
	Editor Editor
	// CanEdit, if set, tells whether the caller has those tools. If not, they are
	// not listed and their calls are refused. It may wait briefly, as for a
	// registry to tell whose token it is.
	CanEdit func(context.Context) bool
	// Logger gets each event and each transport failure. Nil is silent.
	Logger *slog.Logger
	// Version is what the server reports of itself.
	Version string
}

// Startup is a start-up in progress, such as a *driver.Run. If it also has the
// method Listed() <-chan struct{}, lists and searches wait only until that is closed.
type Startup interface {
	// Ready is closed when the start-up has ended, well or badly.
	Ready() <-chan struct{}
	// Pending names the steps that have not ended.
	Pending() []string
	// Err tells, once Ready is closed, why the start-up failed.
	Err() error
}

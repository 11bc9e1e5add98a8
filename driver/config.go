// Package driver is the start-up sequence of an agent. [Start] fetches the
// global skills, clones the environment, runs its setup commands and loads the
// skills of every source, overlapping all that can overlap. The [Run] that it
// returns holds the skills and a report of where each came from.
//
// A failed clone, a failed setup command or a missing required skill fails the
// start. Any other fault is a problem in the report, and the run goes on.
// [Run.Refresh] brings a run that goes on for long to what a new start would serve.
package driver

import (
	"context"
	"log/slog"
	"time"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/skills"
)

// SkillsDirVariable tells setup commands where [Run.SkillsDir] is.
const SkillsDirVariable = "SKILLDRIVER_SKILLS_DIR"

// Config describes one start. The zero value loads the skills of the current
// directory and of the user's home.
type Config struct {
	// WorkDir must exist. It defaults to the current directory.
	WorkDir string

	// GlobalSkills are specs such as "acme/kit:deploy".
	GlobalSkills []string
	// GlobalSkillsFunc gives more specs, such as a service account's. It is
	// called at each start and refresh. Its failure is a problem.
	GlobalSkillsFunc func(context.Context) ([]string, error)
	// RequiredSkills are specs without which the start fails. Each skill that
	// they select must pass the gate, have its tools and have its name. A spec
	// that ends in * leaves out what the gate hides, but needs at least one skill.
	RequiredSkills []string
	// LockFile, if set, fixes the commit and content of each global skill.
	LockFile string

	Environment environment.Config

	// Dirs are local collections of skills.
	Dirs []string
	// Home defaults to the user's home directory. NoHome skips its skills.
	Home   string
	NoHome bool
	// Sources come last in precedence. Each may also be a [Preparer], a [Follower]
	// or a [Steerer]. The caller closes them, after the run or after the refresh
	// that dropped them.
	Sources []skills.Source

	// Rules and Visible are the gate of [Run.Skills]. A skill that they hide is
	// missing from every view, from the report and from [Run.SkillsDir]. They
	// must not use the Run.
	Rules   []skills.Rule
	Visible func(*skills.Skill) bool
	// HasTool, if set, tells which tools the agent has. A flow template that
	// needs another is left out of the report and of [Run.SkillsDir].
	HasTool func(name string) bool
	// SkipLoading is for a harness with its own skill system: global skills
	// are put on disk, in [Run.SkillsDir], and [Run.Skills] stays empty.
	SkipLoading bool

	// Host says where OWNER/REPO is, with which token, and whether to stay offline.
	Host githost.Config
	// CacheDir defaults to "skilldriver" in the user's cache directory, and
	// CacheMaxBytes to 5 GiB.
	CacheDir      string
	CacheMaxBytes int64
	// FetchTimeout bounds the fetch from one global repo; 0 means the default.
	FetchTimeout time.Duration
	// MaxStale bounds the age of what is served during an outage; 0 is any age.
	// A stale copy that passes it while the run lasts is withdrawn.
	MaxStale time.Duration

	// OneShot is for a program that asks and exits. No skills are then listed during
	// a clone, and older trees are fetched in the background only if there are setup commands.
	OneShot bool
	// Watch follows edits to local skills until Close.
	Watch bool
	// Follow runs each of the Sources that is a [Follower] until Close. It also
	// downloads the files of large collections, which otherwise come as skills are loaded.
	Follow bool
	// Refresh, if not 0, is the interval at which [Run.Refresh] is called.
	Refresh time.Duration
	// Reload, if set, gives the configuration for each refresh. If it fails, the
	// last good configuration stays, with a problem. These fields keep the values
	// that they had at the start: WorkDir, CacheDir, SkipLoading,
	// Environment.Setup, Reload, OnRefresh, OnEvent and Logger.
	Reload func(context.Context) (Config, error)
	// OnRefresh is called after each refresh, and after a copy has outlived
	// MaxStale. err is why Reload's configuration was not taken. Dropped Sources
	// are no longer followed by then. Calls do not overlap, and must not refresh
	// or close the run.
	OnRefresh func(ctx context.Context, run *Run, err error)

	// OnEvent is told as each step of the start begins, advances and ends.
	// Calls do not overlap, and must not block or use the Run.
	OnEvent func(Event)
	// Logger may be nil.
	Logger *slog.Logger
}

// Preparer is a source with work to do before its first query, such as a first
// sync. The start runs it beside the clones, and waits for it.
type Preparer interface {
	Prepare(ctx context.Context) error
}

// Follower is a source that can keep itself current. Follow blocks until ctx
// ends.
type Follower interface {
	Follow(ctx context.Context) error
}

package skilldriver

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/internal/launch"
	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/skills"
)

// Handover is the agent's skills, put where another harness finds them. They
// follow edits and revocations until it is closed.
type Handover struct {
	// Dir is where the harness is to run: the repo if there is one, and otherwise
	// the working directory.
	Dir string

	agent       *Agent
	env         []string
	plan        *launch.Plan
	removeTemp  func() error
	publication *harness.Publication
	known       knownProblems
	hidden      []harness.HiddenSkill // to be turned off
	changed     wakeup.Signal         // the skills or the rules may have changed
	unsubscribe func()
	stop        context.CancelFunc
	background  sync.WaitGroup
}

// A HandoverOption gives the harness MCP servers, for this run only. The harness
// must then be started by [Handover.Command].
type HandoverOption int

const (
	// WithMCP gives the agent's own MCP tools, already permitted, in place of copies.
	WithMCP HandoverOption = iota + 1
	// WithRepoMCP gives the servers that the environment's repos declare. The harness will run their commands.
	WithRepoMCP
)

// HandOver does what `skilldriver run` does for a harness with a skill system
// of its own: "claude", "codex", "gemini" or "opencode". It waits for the start.
// It fails if the harness would not get a required skill, or under
// [Config.Strict] any skill. Close the result before the agent.
func (a *Agent) HandOver(ctx context.Context, harnessName string, options ...HandoverOption) (*Handover, error) {
	target, err := harness.Lookup(harnessName)
	if err != nil {
		return nil, ConfigError{err}
	}
	if err := a.Wait(); err != nil {
		return nil, err
	}
	skillsDir, err := a.SkillsDir(ctx)
	if err != nil {
		return nil, err
	}
	h := &Handover{Dir: a.run.WorkDir(), agent: a, plan: &launch.Plan{}}
	if checkouts := a.run.Checkouts(); len(checkouts) == 1 {
		h.Dir = checkouts[0].Dir
	}
	h.env = append(proc.Environ(driver.SkillsDirVariable+"="+skillsDir, "PWD="+h.Dir), a.GitEnv(ctx)...)
	target.NoCopies = slices.Contains(options, WithMCP)
	h.publication = harness.Publish(target, h.Dir)
	h.changed = wakeup.New()
	h.unsubscribe = a.Skills().Subscribe(h.changed.Send)
	h.hidden = h.publication.Hide(ctx, a.Skills(), h.projectOrigin())

	// The harness may outlive a signal, and so ctx.
	var lasting context.Context
	lasting, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := errors.Join(h.publish(ctx), h.configure(lasting, target.Name, options)); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	h.background.Go(func() { h.follow(lasting) })
	h.background.Go(func() { h.reportLateHiding(lasting) })
	return h, nil
}

func (h *Handover) publish(ctx context.Context) error {
	problems := h.publication.Update(ctx, slices.Collect(h.agent.View(ctx).All()))
	h.agent.tell(&h.known, problems)
	err := h.publication.Err()
	if err == nil && h.agent.cfg.Strict && hasError(problems) {
		err = errors.New("not every skill could be published, and --strict is set")
	}
	return err
}

func (h *Handover) follow(ctx context.Context) {
	a := h.agent
	h.publication.Follow(ctx, a.Skills(), a.filter(), func(_ []skills.Skill, problems []Problem) {
		a.tell(&h.known, problems)
		h.changed.Send() // no source announces what another process has synced
		if _, err := a.SkillsDir(ctx); err != nil && ctx.Err() == nil {
			a.cfg.Logger.Warn(driver.SkillsDirVariable+" is incomplete", "error", err)
		}
	})
}

// Command returns a command that runs in Dir, with the flags and variables that
// the harness needs. Its environment has SKILLDRIVER_SKILLS_DIR, and none of the
// SKILLDRIVER_* settings and tokens.
//
// The flags and variables also turn off each hidden skill that the harness would
// find by itself. If a blocked one would stay on, or the command's own settings
// cannot be read, the command has an Err and does not start.
func (h *Handover) Command(name string, args ...string) *exec.Cmd {
	words, known, err := h.plan.Command(append([]string{name}, args...))
	if !known && len(h.plan.Servers) > 0 {
		h.agent.cfg.Logger.Warn("no word of the command is " + h.plan.Harness +
			", so the flags that give it the MCP servers come last; the command must pass them on")
	}
	if !known && err == nil {
		err = h.checkUnnamedAgent(len(h.plan.Servers) > 0)
	}
	cmd := exec.Command(words[0], words[1:]...)
	if err != nil {
		cmd.Err = err
	}
	cmd.Dir, cmd.Env = h.Dir, slices.Concat(h.env, h.plan.Env)
	return cmd
}

// Close withdraws the skills and servers. [Config.OnProblems] is told where edits
// are kept that could not reach a source. Close can be called again.
func (h *Handover) Close() error {
	h.stop()
	h.unsubscribe()
	h.background.Wait()
	err := errors.Join(h.publication.Close(), h.plan.Close())
	h.agent.tell(&h.known, h.publication.Kept())
	if h.removeTemp != nil {
		err, h.removeTemp = errors.Join(err, h.removeTemp()), nil
	}
	return err
}

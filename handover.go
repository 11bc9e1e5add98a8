package skilldriver

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/skills"
)

// Handover is the agent's skills, copied to where another harness reads them.
// The copies follow edits and revocations until it is closed.
type Handover struct {
	// Dir is where the harness is to run: the repo if there is one, and otherwise
	// the working directory.
	Dir string

	skillsDir   string
	gitEnv      []string
	publication *harness.Publication
	stop        context.CancelFunc
	following   sync.WaitGroup
}

// HandOver does what `skilldriver run` does for a harness with a skill system
// of its own: "claude", "codex", "gemini" or "opencode". It waits for the start.
// It fails if the harness would not get a required skill, or under
// [Config.Strict] any skill. Close the result before the agent.
func (a *Agent) HandOver(ctx context.Context, harnessName string) (*Handover, error) {
	target, err := harness.Lookup(harnessName)
	if err != nil {
		return nil, ConfigError{err}
	}
	if err := a.Wait(); err != nil {
		return nil, err
	}
	h := &Handover{Dir: a.run.WorkDir(), gitEnv: a.GitEnv(ctx)}
	if checkouts := a.run.Checkouts(); len(checkouts) == 1 {
		h.Dir = checkouts[0].Dir
	}
	if h.skillsDir, err = a.SkillsDir(ctx); err != nil {
		return nil, err
	}

	h.publication = harness.Publish(target, h.Dir)
	problems := h.publication.Update(ctx, slices.Collect(a.View(ctx).All()))
	var known knownProblems
	a.tell(&known, problems)
	err = h.publication.Err()
	if err == nil && a.cfg.Strict && hasError(problems) {
		err = errors.New("not every skill could be published, and --strict is set")
	}
	if err != nil {
		return nil, errors.Join(err, h.publication.Close())
	}

	// The harness may outlive a signal, and so ctx.
	ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	h.following.Go(func() {
		h.publication.Follow(ctx, a.Skills(), a.filter(), func(_ []skills.Skill, problems []Problem) {
			a.tell(&known, problems)
			if _, err := a.SkillsDir(ctx); err != nil && ctx.Err() == nil {
				a.cfg.Logger.Warn(driver.SkillsDirVariable+" is incomplete", "error", err)
			}
		})
	})
	return h, nil
}

// Command returns a command that runs in Dir. Its environment has
// SKILLDRIVER_SKILLS_DIR, and none of the SKILLDRIVER_* settings and tokens.
func (h *Handover) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = h.Dir
	cmd.Env = proc.Environ(driver.SkillsDirVariable+"="+h.skillsDir, "PWD="+h.Dir)
	cmd.Env = append(cmd.Env, h.gitEnv...)
	return cmd
}

// Close withdraws the copies. It can be called again.
func (h *Handover) Close() error {
	h.stop()
	h.following.Wait()
	return h.publication.Close()
}

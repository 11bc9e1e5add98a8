package render

import (
	"context"
	"errors"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// Prune removes each copy that holds a skill which its caller may no longer
// have. The renderer does so by itself whenever the manager announces a change.
// Call it if a rule's answer has changed without that.
func (r *Renderer) Prune() {
	r.pruning.Lock()
	defer r.pruning.Unlock()
	r.pruneIsDue.Store(false)
	r.outside.Clear()
	for _, held := range r.held() {
		if held.was.isAllowed() {
			continue
		}
		r.mu.Lock()
		err := r.remove(held.key, held.copy)
		r.mu.Unlock()
		if err != nil {
			r.cfg.Logger.Error("the copy of a withdrawn skill could not be removed", "error", err)
		}
	}
}

// pruneSoon does not block.
func (r *Renderer) pruneSoon() {
	if r.pruneIsDue.CompareAndSwap(false, true) {
		go r.Prune()
	}
}

// heldCopy is a copy, and its state at one moment.
type heldCopy struct {
	key  copyKey
	copy *skillCopy
	was  skillCopy
}

func (r *Renderer) held() (all []heldCopy) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, copies := range r.copies {
		for _, c := range copies {
			all = append(all, heldCopy{key, c, *c})
		}
	}
	return all
}

// isAllowed reports whether the caller still has the skill, and every other skill that has files in the copy.
func (c *skillCopy) isAllowed() bool {
	skill, err := c.current()
	if err != nil {
		return false
	}
	copied := ownersIn(c.listing)
	if len(copied) == 0 || skills.SameContent(c.content, skill.Content) {
		return true
	}
	const timeout = 10 * time.Second // listing a new version may be a download
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	listing, err := skills.ListFiles(ctx, skill.Content)
	if err != nil {
		return false
	}
	for name := range ownersIn(listing) {
		delete(copied, name)
	}
	return len(copied) == 0
}

// Close removes the copies, or leaves them for [Config.Linger]. It can be called again.
func (r *Renderer) Close() error {
	r.unsubscribe()
	<-r.swept
	r.pruning.Lock()
	defer r.pruning.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	temp := r.temp
	r.closed, r.temp = true, nil
	clear(r.copies)
	if temp == nil {
		return nil
	}
	if r.cfg.Linger > 0 {
		return temp.Leave(r.cfg.Linger)
	}
	if err := r.rescue(temp.Path()); err != nil {
		return errors.Join(err, temp.Leave(0))
	}
	return temp.Close()
}

package globalskills

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// A memberCheck finds the members of a [source.Index] that their hosts have withdrawn.
//
// They follow the rule for their source: a refresh asks about them, and so does a
// start without a lock, by an [earlyCheck]. What a host then says binds later
// starts, which ask again, since only the host can lift it.
type memberCheck struct {
	*job
	// disputed holds each member that was ever withdrawn, so that a start need not read the verdicts
	// on all. Its value is the host's words while the member is gone, and else "".
	disputed map[string]string
	// answered is the early check, if it has ended and the index is served.
	answered *earlyCheck
}

func memberOf(main string) string {
	name, _, _ := strings.Cut(main, "/")
	return name
}

// downloadURLs returns where each of a target's skills came from, by path, if it has an address of its own.
func (t *target) downloadURLs() map[string]string {
	urls := map[string]string{}
	for _, selector := range t.selectors(t.copy.revision) {
		match, _ := t.copy.storage().Match(selector)
		maps.Copy(urls, match.URLs)
	}
	return urls
}

// withdrawnMembers returns the verdict on each member of the targets that may not be served, by name.
func (j *job) withdrawnMembers(ctx context.Context) map[string]source.Reply {
	if _, isIndex := j.host.fetcher.(source.Index); !isIndex {
		return nil
	}
	check := memberCheck{job: j}
	record, _ := j.Cache.ReadRecord(check.recordKey())
	if j.early != nil && j.host.granted() {
		j.early.wait(j.timeouts.quickAnswer)
		check.answered = j.early
	}
	if json.Unmarshal(record, &check.disputed) != nil && !j.refreshing && check.answered == nil {
		return nil
	}
	withdrawn := map[string]source.Reply{}
	for revision, names := range j.membersByRevision() {
		maps.Copy(withdrawn, check.judge(ctx, revision, names))
	}
	return withdrawn
}

func (j *job) membersByRevision() map[source.Revision][]string {
	members := map[source.Revision][]string{}
	for _, t := range j.targets {
		if t.copy == nil {
			continue
		}
		for main := range t.downloadURLs() {
			members[t.copy.revision] = append(members[t.copy.revision], memberOf(main))
		}
	}
	return members
}

func (c memberCheck) judge(ctx context.Context, revision source.Revision, names []string) map[string]source.Reply {
	known := c.answered.verdicts(ctx, revision)
	verdicts := map[string]source.Reply{}
	asksAll := c.refreshing
	for _, name := range names {
		verdicts[name] = c.standing(ctx, name)
		// Where a sample finds one that is newly withdrawn, others probably are too.
		isNews := c.serves(verdicts[name]) && !c.serves(known[name])
		asksAll = asksAll || isNews && c.answered.isSample
	}
	var toAsk []string
	for name, earlier := range verdicts {
		if _, isKnown := known[name]; !isKnown && (asksAll || !c.serves(earlier)) {
			toAsk = append(toAsk, name)
		}
	}
	replies := c.ask(ctx, revision, toAsk)
	for name := range verdicts {
		reply, isKnown := known[name]
		if !isKnown {
			reply = replies[name]
		}
		if reply.Outcome != freshness.Outage {
			verdicts[name] = reply
			c.remember(ctx, name, reply)
		}
	}
	maps.DeleteFunc(verdicts, func(_ string, verdict source.Reply) bool { return c.serves(verdict) })
	return verdicts
}

// serves applies the outage rule. The index vouches for the age of its members.
func (c memberCheck) serves(verdict source.Reply) bool {
	past := freshness.History{HasCopy: true, Locked: c.Lock != nil}
	return freshness.Policy{}.Decide(verdict.Outcome, past, time.Now()).Serves()
}

func (c memberCheck) ask(ctx context.Context, revision source.Revision, names []string) map[string]source.Reply {
	if len(names) == 0 {
		return nil
	}
	c.host.checkAccess(ctx, true)
	if !c.host.granted() {
		return nil
	}
	ctx, cancel := c.host.withDeadline(ctx)
	defer cancel()
	return c.host.fetcher.(source.Index).CheckMembers(ctx, revision, names, c.timeouts.quickSilence)
}

func (c memberCheck) recordKey() string { return c.location.Key + " disputed members v1" }

func (c memberCheck) verdicts(name string) freshness.Verdicts {
	return freshness.Verdicts{Store: c.Cache, Source: c.location.Key + " member " + name}
}

// standing returns the refusal or removal that still stands for a member, or else the zero Reply.
func (c memberCheck) standing(ctx context.Context, name string) source.Reply {
	earlier, wasWithdrawn := c.previous.withdrawn[name]
	gone, isDisputed := c.disputed[name]
	if wasWithdrawn || !isDisputed {
		return earlier
	}
	if refusal := c.host.refusalIn(ctx, c.verdicts(name)); refusal.Err != nil || gone == "" {
		return refusal
	}
	return source.Reply{Outcome: freshness.Gone, Err: errors.New(gone)}
}

func (c memberCheck) remember(ctx context.Context, name string, verdict source.Reply) {
	wasGone, isDisputed := c.disputed[name]
	if verdict.Outcome == freshness.Answered && !isDisputed {
		return
	}
	err := c.verdicts(name).Record(c.host.fetcher.Credential(ctx), verdict.Outcome, verdict.Err)
	var gone string
	if verdict.Outcome == freshness.Gone {
		gone = verdict.Err.Error()
	}
	if !isDisputed || gone != wasGone {
		err = errors.Join(err, c.Cache.UpdateRecord(c.recordKey(), func(old []byte) ([]byte, error) {
			var disputed map[string]string
			if json.Unmarshal(old, &disputed) != nil || disputed == nil {
				disputed = map[string]string{}
			}
			disputed[name] = gone
			return json.Marshal(disputed)
		}))
	}
	c.cacheFault = cmp.Or(c.cacheFault, err)
}

// withdrawalOf returns why the skill at main is withheld although its source is served, or nil.
func (j *job) withdrawalOf(main string) error {
	verdict := j.withdrawn[memberOf(main)]
	if verdict.Outcome == freshness.Gone {
		return skills.Errorf(skills.CodeFetchFailed, "%w", verdict.Err)
	}
	return errorOf(verdict)
}

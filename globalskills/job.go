package globalskills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/skills"
)

// A job carries out one request, for any kind of source. It first gathers the
// facts about each spec, and then lets package freshness decide what is served.
type job struct {
	Config
	Request
	// previous is the result that is being refreshed, or else an empty one.
	previous   *Result
	refreshing bool
	// locking says that a lock is being made, for which no last good copy will do.
	locking bool
	// idPrefix is set for a plugin's source, whose skills are named after the marketplace.
	idPrefix string

	host    *host
	targets []*target
	history history
	// withdrawn holds the verdicts on the members of an index that may not be served, by name.
	withdrawn map[string]source.Reply
	// early, if set, asks about those members beside the index.
	early *earlyCheck
	// plugins are the jobs for the sources that this one's marketplace refers to.
	plugins []*pluginJob
	// copies are all that were opened, served or not.
	copies []*revisionCopy
	// cacheFault is the first failure to write the cache that the user must hear of.
	cacheFault error
}

// A target is a spec and the facts about it.
type target struct {
	spec skills.Spec
	// selector, if set, is asked of the source in place of the spec's own name or path.
	selector string
	// referral is set if the spec's skills are in another source.
	referral *referral
	// pins are the lock's entries for the spec.
	pins []LockedSkill
	// failure is why the host gave no files for the spec, if it gave none.
	failure source.Reply
	// copy has the spec's files. If it is a last good copy, the host last confirmed it at confirmed.
	copy      *revisionCopy
	confirmed time.Time
}

// selectors returns what the target asks of a revision: the paths that the lock
// gives it, or else its own name or path.
func (t *target) selectors(revision source.Revision) []string {
	if t.pins == nil {
		return []string{cmp.Or(t.selector, t.specAt(revision).Skill)}
	}
	paths := make([]string, len(t.pins))
	for i, pin := range t.pins {
		paths[i] = pin.Path
	}
	return paths
}

// specAt returns the spec as it reads once its ref is known.
func (t *target) specAt(revision source.Revision) skills.Spec {
	return t.spec.WithRefs([]string{revision.Ref})
}

func newJob(cfg Config, request Request) *job {
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.timeouts = cmp.Or(cfg.timeouts, defaultTimeouts)
	cfg.selectors = nil
	j := &job{Config: cfg, Request: request, previous: &Result{}}
	for _, spec := range request.Specs {
		j.targets = append(j.targets, &target{spec: spec, pins: cfg.Lock.skillsOf(spec)})
		j.selectors = append(j.selectors, spec.Skill)
	}
	return j
}

func (j *job) run(ctx context.Context) *Result {
	if len(j.targets) == 0 {
		return &Result{Set: skills.NewSet(nil, nil)}
	}
	if j.kind == nil {
		err := errors.New("the request did not come from Resolve")
		return failAll(j.Specs, skills.ProblemOf(err, skills.CodeInvalidSpec, skills.SeverityError))
	}
	ctx = gitremote.WithTrail(ctx)
	j.host = newHost(j.Config, j.location, j.previous.unsavedVerdict)
	defer func() { j.host.fetcher.Close() }()
	switch {
	case j.referrals != nil:
		j.gatherFromCheckout()
	case j.Lock != nil:
		j.gatherLockedWithPlugins(ctx)
	default:
		j.gatherLatest(ctx)
	}
	j.withdrawn = j.withdrawnMembers(ctx)
	j.early.stop()
	return j.serve(ctx)
}

// reply returns what came of asking the host for a target.
func (j *job) reply(t *target) source.Reply {
	access := j.host.access
	switch {
	case access.Outcome == freshness.Refused:
		return access
	case t.failure.Err != nil:
		return t.failure
	case j.host.granted():
		return source.Reply{Outcome: freshness.Answered}
	}
	return access
}

// earlierVerdict returns the refusal or removal that still stands for a target, or else the zero Reply.
func (j *job) earlierVerdict(ctx context.Context, t *target) source.Reply {
	if refusal := j.host.standingRefusal(ctx); refusal.Err != nil {
		return refusal
	}
	if j.history.Gone != "" {
		return source.Reply{Outcome: freshness.Gone, Err: errors.New(j.history.Gone)}
	}
	if withdrawal, ok := j.history.Withdrawn[t.spec.Skill]; ok {
		return source.Reply{Outcome: withdrawal.Outcome, Err: errors.New(withdrawal.Reason)}
	}
	return source.Reply{}
}

// decide returns what is served for a target and, unless that is fresh, the problem that says why.
func (j *job) decide(ctx context.Context, t *target) (Status, skills.Problem) {
	reply, earlier := j.reply(t), j.earlierVerdict(ctx, t)
	if giterr.IsForbidden(reply.Err) { // the host redirected to a source that the policy denies
		return Denied, skills.ProblemOf(reply.Err, skills.CodeSourceDenied, skills.SeverityError)
	}
	past := freshness.History{Verdict: earlier.Outcome, Confirmed: t.confirmed, Locked: t.pins != nil}
	past.HasCopy = t.copy != nil || t.referral != nil
	status := freshness.Policy{MaxStale: j.MaxStale}.Decide(reply.Outcome, past, time.Now())
	if status == Fresh {
		return Fresh, skills.Problem{}
	}
	if denial := gitremote.TrailOf(ctx).Denial(); denial != nil && status == Unavailable {
		return Denied, skills.ProblemOf(denial, skills.CodeSourceDenied, skills.SeverityError)
	}
	problem := skills.ProblemOf(cmp.Or(reply.Err, earlier.Err), skills.CodeFetchFailed, skills.SeverityError)
	switch {
	case status == Stale:
		problem.Code, problem.Severity = skills.CodeStale, skills.SeverityWarning
		problem.Message = fmt.Sprintf("serving the cached %s: %s", j.describeCopy(t), problem.Message)
	case status == Expired:
		problem.Message += fmt.Sprintf("; the cached copy is older than the limit of %s", j.MaxStale)
	case reply.Outcome != freshness.Outage:
	case status == Denied:
		problem.Message = fmt.Sprintf("the host refused when it last answered (%v), and cannot be asked now: %s",
			earlier.Err, problem.Message)
	case status == Removed:
		problem.Message = fmt.Sprintf("it was gone when the host last answered (%v); now: %s",
			earlier.Err, problem.Message)
	case errors.Is(reply.Err, githost.ErrOffline) && !j.locking:
		problem.Message = "the cache has no usable copy: " + problem.Message
	}
	if status == Denied {
		problem.Code = skills.CodeRepoDenied
	}
	return status, problem
}

func (j *job) describeCopy(t *target) string {
	revision := j.kind.DescribeRevision(t.copy.revision.ID)
	if t.confirmed.IsZero() {
		return revision
	}
	return revision + ", last confirmed at " + t.confirmed.UTC().Format(time.RFC3339)
}

// lockEntry returns what a lock keeps of one of a target's skills.
func (j *job) lockEntry(t *target, skill *skills.Skill) LockedSkill {
	delivered := t.copy.delivered[skill.Path]
	if p, at := j.pluginOf(t); p != nil {
		inPlugin := p.job.targets[at].copy
		delivered = inPlugin.delivered[skill.Path]
		delivered.locator = pluginLocator(p.Source, inPlugin.revision.ID)
	}
	return LockedSkill{
		Spec: t.spec.String(), Repo: j.Name(), Ref: t.copy.revision.Ref, Commit: t.copy.revision.ID,
		Name: skill.Name, Path: skill.Path, Digest: delivered.Served, Locator: delivered.locator,
	}
}

func withoutCopy(targets []*target) []*target {
	return slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.copy != nil })
}

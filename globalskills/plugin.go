package globalskills

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/skills"
)

// A referral says that a target's skills are those of a plugin in another source.
type referral struct {
	source.Referral
	// spec is the target's, with its ref known.
	spec skills.Spec
	// err is set if a lock's referral is not valid.
	err error
}

func (r *referral) pluginName() string {
	name, _ := r.spec.Plugin()
	return name
}

// A pluginJob gets the skills of one plugin from the source that a marketplace
// refers to. That source is asked like any other, so it has its own cache, history and verdicts.
type pluginJob struct {
	referral
	// targets are the marketplace's. Those of job stand for them, in the same order.
	targets []*target
	// job is nil if the source may not be asked.
	job    *job
	cancel context.CancelFunc
	done   chan struct{}
	result *Result
}

// followExpected asks the plugins' sources while the marketplace is still being asked, which saves
// a round trip. A lock tells where they are, and else the marketplace's last answer.
func (j *job) followExpected(ctx context.Context) {
	expected := map[*target]*referral{}
	for _, t := range j.targets {
		expected[t] = t.referral
		if last, known := j.history.Referrals[t.spec.Skill]; known && !j.locking && t.spec.WebPath == "" {
			expected[t] = &referral{Referral: last, spec: t.spec}
		}
	}
	j.follow(ctx, expected)
}

// followServed waits for the plugins of the targets that are served, and drops any others.
func (j *job) followServed(ctx context.Context, statuses []Status) {
	referred := map[*target]*referral{}
	for i, t := range j.targets {
		if found := t.referralInCopy(); found != nil {
			t.referral = &referral{Referral: *found, spec: t.specAt(t.copy.revision)}
		}
		if t.referral != nil && statuses[i].Serves() {
			referred[t] = t.referral
		}
	}
	j.follow(ctx, referred)
	for _, p := range j.plugins {
		<-p.done
		p.cancel()
	}
}

func (t *target) referralInCopy() *source.Referral {
	if t.copy == nil {
		return nil
	}
	match, _ := t.copy.storage().Match(t.selectors(t.copy.revision)[0])
	return match.Referral
}

// follow leaves one job under way for each plugin of these referrals.
func (j *job) follow(ctx context.Context, referrals map[*target]*referral) {
	var wanted []*pluginJob
	for _, t := range j.targets {
		r := referrals[t]
		if r == nil {
			continue
		}
		at := slices.IndexFunc(wanted, func(p *pluginJob) bool { return p.isFor(r) })
		if at < 0 {
			at = len(wanted)
			wanted = append(wanted, &pluginJob{referral: *r})
		}
		wanted[at].targets = append(wanted[at].targets, t)
	}
	for _, begun := range j.plugins {
		isSame := func(p *pluginJob) bool { return p.isFor(&begun.referral) && slices.Equal(p.targets, begun.targets) }
		if at := slices.IndexFunc(wanted, isSame); at >= 0 {
			wanted[at] = begun
		} else {
			begun.abandon()
		}
	}
	for _, p := range wanted {
		if p.done == nil {
			j.begin(ctx, p, referrals)
		}
	}
	j.plugins = wanted
}

func (p *pluginJob) isFor(r *referral) bool {
	return p.pluginName() == r.pluginName() && p.err == nil && r.err == nil &&
		reflect.DeepEqual(p.Referral, r.Referral)
}

func (p *pluginJob) abandon() {
	p.cancel()
	<-p.done
	_ = p.result.Close() // what cannot be removed now, a prune removes
}

func (j *job) begin(ctx context.Context, p *pluginJob, referrals map[*target]*referral) {
	ctx, p.cancel = context.WithCancel(ctx)
	p.done = make(chan struct{})
	cfg := j.Config
	cfg.Host = j.Host.NamedBy(j.location.URL)
	request, err := j.locatePlugin(&p.referral, cfg.Host)
	for _, t := range p.targets {
		request.Specs = append(request.Specs, skills.Spec{URL: request.location.URL, Skill: referrals[t].spec.Skill})
	}
	if err = cmp.Or(p.err, err); err != nil {
		p.result = failAll(request.Specs, skills.ProblemOf(err, skills.CodePluginSkipped, skills.SeverityError))
		close(p.done)
		return
	}
	p.job = newJob(cfg, request)
	p.job.locking, p.job.refreshing = j.locking, j.refreshing
	p.job.idPrefix = j.idPrefixAt(p.spec.Ref) + ":" + p.pluginName()
	if previous := j.previous.plugins[request.Key()]; previous != nil {
		p.job.previous = previous
	}
	for i, t := range p.job.targets {
		t.selector = selection.InPlugin(t.spec.Skill, p.Layout)
		t.pins = pinsInPlugin(p.targets[i].pins, p.Source)
	}
	go func() {
		defer close(p.done)
		p.result = p.job.run(ctx)
	}()
}

// adoptPlugins has the result hold and close what the plugins' results hold.
func (j *job) adoptPlugins(result *Result) {
	result.plugins = map[string]*Result{}
	for _, p := range j.plugins {
		result.copies = append(result.copies, p.result.copies...)
		if p.job != nil {
			result.plugins[p.job.Key()] = p.result
		}
	}
}

// pluginOf returns the job that has a target's skills, and the target's position in it, or nil.
func (j *job) pluginOf(t *target) (*pluginJob, int) {
	for _, p := range j.plugins {
		if at := slices.Index(p.targets, t); at >= 0 {
			return p, at
		}
	}
	return nil, 0
}

// specResult returns what a target came to in the plugin's source, as a result of its marketplace.
func (p *pluginJob) specResult(at int, marketplace string) SpecResult {
	result := p.result.Specs[at]
	result.referral = &p.Referral
	result.Problems = slices.Clone(result.Problems)
	where := fmt.Sprintf("the plugin %q is not fetched", p.pluginName())
	if p.job != nil {
		where = fmt.Sprintf("in %s, where the plugin %q lies", p.job.Name(), p.pluginName())
	}
	for i, problem := range result.Problems {
		if problem.Path == "" {
			result.Problems[i].Repo, result.Problems[i].Message = marketplace, where+": "+problem.Message
		}
	}
	return result
}

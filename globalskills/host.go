package globalskills

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// timeouts say how long a host may keep a start waiting.
type timeouts struct {
	// While there may be a copy to fall back on, quickAnswer bounds a question
	// about a ref or access, and quickSilence a pause in a download.
	quickAnswer, quickSilence time.Duration
	// silence bounds any pause when there is nothing to fall back on.
	silence time.Duration
}

// A git host that is preparing a pack sends a keep-alive every five seconds.
var defaultTimeouts = timeouts{quickAnswer: 3 * time.Second, quickSilence: 6 * time.Second, silence: 15 * time.Second}

// A host is a fetcher under the rules for all requests: the time limits,
// offline mode, and the memory of verdicts.
type host struct {
	fetcher  source.Fetcher
	cfg      Config
	location source.Location
	deadline time.Time
	verdicts freshness.Verdicts

	// access is the host's latest verdict in this job, or else its latest
	// outage. It is zero until the host is asked.
	access source.Reply
	// gaveFiles says that a delivery of this job was [source.Delivery.FromOwnHost].
	gaveFiles bool
	// unsavedVerdict is the latest verdict, also of an earlier job, if the cache does not have it.
	unsavedVerdict source.Reply
	// saveFault is why a refusal could not be recorded.
	saveFault error
	// remembered is the result of standingRefusal, once it is known.
	remembered *source.Reply
}

func newHost(cfg Config, location source.Location, unsavedVerdict source.Reply) *host {
	settings := source.Settings{Host: cfg.Host, Cache: cfg.Cache, Logger: cfg.Logger, Selectors: cfg.selectors}
	return &host{
		fetcher:        location.Open(settings),
		cfg:            cfg,
		location:       location,
		deadline:       time.Now().Add(cfg.Timeout),
		verdicts:       freshness.Verdicts{Store: cfg.Cache, Source: location.Key},
		unsavedVerdict: unsavedVerdict,
	}
}

// reopen starts afresh within the same deadline. Even the credential is sought again, as that may be what took so long.
func (h *host) reopen() *host {
	h.fetcher.Close()
	next := newHost(h.cfg, h.location, h.unsavedVerdict)
	next.deadline = h.deadline
	return next
}

func (h *host) asked() bool { return h.access.Outcome != freshness.Outage || h.access.Err != nil }

func (h *host) granted() bool {
	return h.access.Outcome == freshness.Answered || h.access.Outcome == freshness.Gone
}

func (h *host) latest(ctx context.Context, known []source.Revision, hasFallback bool) (source.Revision, source.Reply) {
	ctx, cancel := h.forQuestion(ctx, hasFallback)
	defer cancel()
	var revision source.Revision
	reply := h.ask(ctx, func() (reply source.Reply) {
		revision, reply = h.fetcher.Latest(ctx, known, h.cfg.timeouts.silence)
		return reply
	})
	return revision, reply
}

// checkAccess asks the host, if nothing else has, so that withdrawn access takes effect.
func (h *host) checkAccess(ctx context.Context, hasFallback bool) {
	if h.asked() {
		return
	}
	ctx, cancel := h.forQuestion(ctx, hasFallback)
	defer cancel()
	h.ask(ctx, func() source.Reply { return h.fetcher.CheckAccess(ctx, h.cfg.timeouts.silence) })
}

func (h *host) forQuestion(ctx context.Context, hasFallback bool) (context.Context, context.CancelFunc) {
	if limit := h.cfg.timeouts.quickAnswer; hasFallback && limit < time.Until(h.deadline) {
		ctx, cancel := h.withDeadline(ctx)
		ctx, stopClock := gitremote.WithAnswerTimeout(ctx, limit, timedOut(limit))
		return ctx, func() {
			stopClock()
			cancel()
		}
	}
	return h.withDeadline(ctx)
}

func (h *host) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, h.deadline, timedOut(h.cfg.Timeout))
}

func timedOut(limit time.Duration) error {
	return fmt.Errorf("%w: the fetch did not finish within %s", source.ErrTimeout, limit)
}

// ask makes a call that may reach the host, and notes its reply.
func (h *host) ask(ctx context.Context, call func() source.Reply) (reply source.Reply) {
	if h.cfg.Host.Offline && !h.fetcher.IsLocal() {
		reply.Err = fmt.Errorf("%w: no request is made for %s", githost.ErrOffline, h.location.Name)
	} else {
		reply = call()
	}
	if reply.Outcome != freshness.Outage {
		h.access = reply
		h.remember(ctx, reply)
		return reply
	}
	if reply.Err == nil {
		return reply // the fetcher's own cache had it all
	}
	if ctx.Err() != nil {
		reply.Err = interrupted(ctx, reply.Err)
	}
	if h.access.Outcome == freshness.Outage {
		h.access = reply
	}
	return reply
}

// interrupted says why ctx has ended, and what else had gone wrong by then.
func interrupted(ctx context.Context, err error) error {
	cause := context.Cause(ctx)
	if errors.Is(err, cause) || errors.Is(err, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w, after: %w", cause, err)
}

func (h *host) remember(ctx context.Context, verdict source.Reply) {
	err := h.verdicts.Record(h.fetcher.Credential(ctx), verdict.Outcome, verdict.Err)
	h.unsavedVerdict = source.Reply{}
	if err != nil || h.cfg.Cache == nil {
		h.unsavedVerdict = verdict
	}
	// A read-only cache cannot note a new token's grant either, but that harms nobody.
	if verdict.Outcome == freshness.Refused {
		h.saveFault = err
	}
}

// standingRefusal returns the earlier refusal that binds the credential, or else the zero Reply.
func (h *host) standingRefusal(ctx context.Context) source.Reply {
	switch {
	case h.unsavedVerdict.Outcome == freshness.Refused:
		return h.unsavedVerdict
	case h.unsavedVerdict.Outcome != freshness.Outage, h.granted():
		return source.Reply{}
	case h.remembered != nil:
		return *h.remembered
	}
	h.remembered = new(h.refusalIn(ctx, h.verdicts))
	return *h.remembered
}

// refusalIn returns the refusal that binds the credential by these verdicts, or else the zero Reply.
func (h *host) refusalIn(ctx context.Context, verdicts freshness.Verdicts) source.Reply {
	ctx, cancel := context.WithTimeout(ctx, h.cfg.Timeout) // a token function may hang
	defer cancel()
	verdict, reason := verdicts.Standing(func() string { return h.fetcher.Credential(ctx) })
	if verdict != freshness.Refused {
		return source.Reply{}
	}
	return source.Reply{Outcome: verdict, Err: errors.New(reason)}
}

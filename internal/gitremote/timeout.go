package gitremote

import (
	"context"
	"time"
)

// helperTimeout is how long git's credential helpers may hold an answer timeout up.
const helperTimeout = 15 * time.Second

// An answerClock times a host, within the clocks of the contexts around it.
type answerClock struct {
	timer *time.Timer
	limit time.Duration
	outer *answerClock
}

type answerClockKey struct{}

func clockOf(ctx context.Context) *answerClock {
	clock, _ := ctx.Value(answerClockKey{}).(*answerClock)
	return clock
}

// WithAnswerTimeout is like [context.WithTimeoutCause], for the time that a host
// takes. A slow credential helper is not the host's fault, so the time starts again after one.
func WithAnswerTimeout(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	clock := &answerClock{timer: time.AfterFunc(limit, func() { cancel(cause) }), limit: limit, outer: clockOf(ctx)}
	return context.WithValue(ctx, answerClockKey{}, clock), func() {
		clock.timer.Stop()
		cancel(nil)
	}
}

// RestartTimeout gives the innermost [WithAnswerTimeout] of ctx, if any, its whole time again.
func RestartTimeout(ctx context.Context) {
	if clock := clockOf(ctx); clock != nil {
		clock.timer.Reset(clock.limit)
	}
}

// WaitForHelper keeps a credential helper's time from counting as the host's. Call done when it has answered.
func WaitForHelper(ctx context.Context) (done func()) {
	extendTimeouts(ctx, helperTimeout)
	return func() { extendTimeouts(ctx, 0) }
}

// extendTimeouts starts all of ctx's answer timeouts again, with extra time.
func extendTimeouts(ctx context.Context, extra time.Duration) {
	for clock := clockOf(ctx); clock != nil; clock = clock.outer {
		clock.timer.Reset(clock.limit + extra)
	}
}

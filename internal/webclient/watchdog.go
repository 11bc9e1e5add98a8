package webclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// minProgress is how many bytes end a silence. An answer that only drips would otherwise last for ever.
const minProgress = 4 << 10

// A watchdog cancels a request whose host has gone silent.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
}

func newWatchdog(ctx context.Context, host string, limit time.Duration) *watchdog {
	w := &watchdog{limit: limit}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(limit, func() {
		w.cancel(giterr.New(giterr.ErrTimeout, fmt.Errorf("%s sent next to nothing for %s", host, limit)))
	})
	return w
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

func (w *watchdog) explain(err error) error {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	return Explain(err)
}

func (w *watchdog) body(body io.ReadCloser) io.ReadCloser {
	w.timer.Reset(w.limit)
	return &watchedBody{body: body, watchdog: w}
}

type watchedBody struct {
	*watchdog
	body     io.ReadCloser
	progress int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	b.progress += n
	if b.progress >= minProgress {
		b.progress = 0
		b.timer.Reset(b.limit)
	}
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, b.explain(err)
}

func (b *watchedBody) Close() error {
	defer b.stop()
	return b.body.Close()
}

package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// catchSignals returns a context that ends when this process is asked to stop.
func catchSignals() (context.Context, context.CancelFunc) {
	// A write to a closed pipe then fails like any other. Children would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), stops...)
}

// writeGrace is how long a process that is stopping waits for a reader of its output.
const writeGrace = time.Second

// A stoppableWriter keeps a reader that reads nothing from holding up a stop.
type stoppableWriter struct {
	out     io.Writer
	stop    context.Context
	givenUp atomic.Bool
}

func (w *stoppableWriter) Write(data []byte) (int, error) {
	if w.givenUp.Load() {
		return 0, context.Cause(w.stop)
	}
	written, own := make(chan error, 1), bytes.Clone(data) // the write may outlast this call
	go func() {
		_, err := w.out.Write(own)
		written <- err
	}()
	stopped := w.stop.Done()
	var overdue <-chan time.Time
	for {
		select {
		case err := <-written:
			if err != nil {
				return 0, err
			}
			return len(data), nil
		case <-stopped:
			stopped, overdue = nil, time.After(writeGrace)
		case <-overdue:
			w.givenUp.Store(true)
			return 0, context.Cause(w.stop)
		}
	}
}

// isClosedStream reports whether err says that the other end of standard input or output has gone.
func isClosedStream(err error) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok || failure.Path != os.Stdout.Name() && failure.Path != os.Stdin.Name() {
		return false
	}
	return isClosedPipe(failure.Err)
}

package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/tempfile"
)

var errEvicted = errors.New("the connection was closed to make room for others")

// An exchange is one request's connection to its client. It gives up on a client
// that takes nothing, and keeps a large answer on disk while it is sent.
type exchange struct {
	http.ResponseWriter
	unsent *quota
	cancel context.CancelCauseFunc
	// spooled is called when a large answer has left memory.
	spooled func()
	// sending is the large answer that is on its way, if any.
	sending   sync.WaitGroup
	isSpooled bool // the last write was

	mu    sync.Mutex
	ended error // once it is set, the connection is not ours to touch
}

// control calls f, unless the exchange has ended. Not every writer has deadlines, so their errors do not count.
func (x *exchange) control(f func(*http.ResponseController)) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ended == nil {
		f(http.NewResponseController(x.ResponseWriter))
	}
	return x.ended
}

func (x *exchange) setReadDeadline(deadline time.Time) {
	_ = x.control(func(c *http.ResponseController) { _ = c.SetReadDeadline(deadline) })
}

func (x *exchange) setWriteDeadline(deadline time.Time) error {
	return x.control(func(c *http.ResponseController) { _ = c.SetWriteDeadline(deadline) })
}

// inTime gives write writeTimeout. A failure ends the request.
func (x *exchange) inTime(write func() error) error {
	err := x.setWriteDeadline(time.Now().Add(writeTimeout))
	if err == nil {
		err = write()
	}
	if err != nil {
		x.cancel(err)
		return err
	}
	return x.setWriteDeadline(time.Time{}) // in HTTP/2 it would also end a stream that is only quiet
}

// evict ends the request, and fails whatever it reads or writes. Any goroutine may call it at any time.
func (x *exchange) evict() {
	x.cancel(errEvicted)
	_ = x.control(func(c *http.ResponseController) {
		past := time.Unix(1, 0)
		_, _ = c.SetReadDeadline(past), c.SetWriteDeadline(past)
		x.ended = errEvicted
	})
}

// finish waits until the answer is sent.
func (x *exchange) finish() {
	x.sending.Wait()
	_ = x.setWriteDeadline(time.Now().Add(writeTimeout)) // for what net/http still has in its buffer
	_ = x.control(func(*http.ResponseController) { x.ended = io.ErrClosedPipe })
}

// Header waits for a large answer, since a ResponseWriter is not safe for concurrent use.
func (x *exchange) Header() http.Header {
	x.sending.Wait()
	return x.ResponseWriter.Header()
}

func (x *exchange) Write(data []byte) (int, error) {
	x.sending.Wait()
	x.isSpooled = len(data) > largeSize && x.spool(data)
	if x.isSpooled {
		return len(data), nil
	}
	return x.send(data)
}

// Flush implements [http.Flusher].
func (x *exchange) Flush() {
	if !x.isSpooled { // a spooled write flushes itself
		x.flush()
	}
}

func (x *exchange) flush() {
	_ = x.inTime(func() error {
		if err := http.NewResponseController(x.ResponseWriter).Flush(); !errors.Is(err, http.ErrNotSupported) {
			return err
		}
		return nil
	})
}

// spool sends data from a temporary file, in the background. It returns false if there can be no such file.
func (x *exchange) spool(data []byte) bool {
	file, err := tempfile.New()
	if err != nil {
		return false
	}
	held := x.unsent.hold(len(data), x.evict)
	stored, err := file.Append(bytes.NewReader(data))
	if err != nil {
		held.release()
		file.Close()
		return false
	}
	x.spooled()
	x.sending.Go(func() {
		defer file.Close()
		defer held.release()
		if _, err := io.Copy(progressWriter{x, held}, stored); err == nil {
			x.flush()
		}
	})
	return true
}

// send gives the client writeTimeout for each piece.
func (x *exchange) send(data []byte) (int, error) {
	for piece := range slices.Chunk(data, sendSize) {
		err := x.inTime(func() error {
			_, err := x.ResponseWriter.Write(piece)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// A progressWriter sends an answer that has a share of the unsent ones.
type progressWriter struct {
	exchange *exchange
	share    *share
}

func (w progressWriter) Write(data []byte) (int, error) {
	w.share.touch()
	return w.exchange.send(data)
}

// A chargedReader adds what it reads to a share.
type chargedReader struct {
	io.Reader
	share *share
}

func (r chargedReader) Read(data []byte) (int, error) {
	size, err := r.Reader.Read(data)
	r.share.grow(size)
	return size, err
}

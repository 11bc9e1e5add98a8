package gitwire

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/skilldriver/skilldriver/githost"
)

// A link carries requests to a host's upload-pack, and passes each answer to read.
type link interface {
	advertisement(ctx context.Context, read func(io.Reader) error) error
	exchange(ctx context.Context, version2 bool, request []byte, read func(io.Reader) error) error
	close()
}

// An httpLink speaks git's smart HTTP protocol, in which each request stands alone.
type httpLink struct{ endpoint *githost.Endpoint }

func (l httpLink) advertisement(ctx context.Context, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.endpoint.URL+"/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return err
	}
	return l.send(request, true, read)
}

func (l httpLink) exchange(ctx context.Context, version2 bool, body []byte, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.endpoint.URL+"/git-upload-pack", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	request.Header.Set("Accept", "application/x-git-upload-pack-result")
	return l.send(request, version2, read)
}

func (l httpLink) send(request *http.Request, version2 bool, read func(io.Reader) error) error {
	if version2 {
		request.Header.Set("Git-Protocol", "version=2")
	}
	response, err := l.endpoint.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := read(response.Body); err != nil {
		return err
	}
	// Only a response that was read to its end leaves the connection open for the next request.
	_, _ = io.CopyN(io.Discard, response.Body, 4096)
	return nil
}

func (l httpLink) close() { _ = l.endpoint.Close() }

// A streamLink talks to an upload-pack process, over SSH or on this machine.
// Version 2 serves any number of requests, and version 0 only one.
type streamLink struct {
	endpoint *githost.Endpoint
	stream   io.ReadWriteCloser
	stop     context.CancelFunc
}

func (l *streamLink) advertisement(ctx context.Context, read func(io.Reader) error) error {
	l.hangUp()
	// The stream outlives the request that opens it.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	return l.during(ctx, func() (err error) {
		if l.stream, err = l.endpoint.Connect(life, 2); err != nil {
			return err
		}
		return read(l.stream)
	})
}

func (l *streamLink) exchange(ctx context.Context, version2 bool, request []byte, read func(io.Reader) error) error {
	if l.stream == nil {
		err := l.advertisement(ctx, func(r io.Reader) error {
			_, err := readAdvertisement(bufio.NewReader(r))
			return err
		})
		if err != nil {
			return err
		}
	}
	if !version2 {
		defer l.hangUp()
	}
	return l.during(ctx, func() error {
		if _, err := l.stream.Write(request); err != nil {
			return err
		}
		return read(l.stream)
	})
}

// during ends the stream if ctx ends while step runs, or if step fails.
func (l *streamLink) during(ctx context.Context, step func() error) error {
	release := context.AfterFunc(ctx, l.stop)
	err := step()
	if !release() || err != nil {
		l.hangUp()
	}
	return err
}

func (l *streamLink) hangUp() {
	if l.stream != nil {
		_ = l.stream.Close()
		l.stream = nil
	}
	if l.stop != nil {
		l.stop()
	}
}

func (l *streamLink) close() {
	l.hangUp()
	_ = l.endpoint.Close()
}

package gitwire

import (
	"bufio"
	"context"
	"io"
	"net/http"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// A link carries requests to a host's upload-pack, and passes each answer to read.
// The advertisement is the host's verdict on access, so its failure can be a refusal.
type link interface {
	advertisement(ctx context.Context, read bodyReader) error
	exchange(ctx context.Context, version2 bool, request []byte, read bodyReader) error
	hangUp()
}

// A bodyReader takes the bytes of one answer.
type bodyReader func(io.Reader) error

// An httpLink speaks git's smart HTTP protocol, in which each request stands alone.
type httpLink struct{ endpoint *gitremote.Endpoint }

func (l httpLink) advertisement(ctx context.Context, read bodyReader) error {
	request := gitremote.Request{Header: http.Header{}}
	return giterr.InPlaceOfRefs(l.send(ctx, request, true, read))
}

func (l httpLink) exchange(ctx context.Context, version2 bool, body []byte, read bodyReader) error {
	return l.send(ctx, gitremote.Request{Body: body, Header: http.Header{}}, version2, read)
}

func (l httpLink) send(ctx context.Context, request gitremote.Request, version2 bool, read bodyReader) error {
	if version2 {
		request.Header.Set("Git-Protocol", "version=2")
	}
	body, err := l.endpoint.Do(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := read(body); err != nil {
		return err
	}
	// Only a response that was read to its end leaves the connection open for the next request.
	_, _ = io.CopyN(io.Discard, body, 4096)
	return nil
}

func (l httpLink) hangUp() {}

// A streamLink talks to an upload-pack process, over SSH or on this machine.
// Version 2 serves any number of requests, and version 0 only one.
type streamLink struct {
	endpoint *gitremote.Endpoint
	stream   io.ReadWriteCloser
	stop     context.CancelFunc
}

func (l *streamLink) advertisement(ctx context.Context, read bodyReader) error {
	l.hangUp()
	// The stream outlives the request that opens it.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	return l.during(ctx, func() (err error) {
		if l.stream, err = l.endpoint.Connect(life); err != nil {
			return err
		}
		in := bufio.NewReader(l.stream)
		if head, _ := in.Peek(len(delimiter)); !gitsyntax.IsHex(string(head)) {
			words, _ := in.Peek(in.Buffered()) // as from the shell of a closed account
			return giterr.InPlaceOfRefs(giterr.HostSaid(string(words)))
		}
		return giterr.InPlaceOfRefs(read(in))
	})
}

func (l *streamLink) exchange(ctx context.Context, version2 bool, request []byte, read bodyReader) error {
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

package gitwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// do runs an operation, and again after a transient failure. The first try
// guesses that the host is like most. Any later one first asks the host what it
// supports, as git always does.
func (r *Remote) do(ctx context.Context, operation func(*advertisement) error) error {
	var guessed bool
	try := func() error {
		guessed = r.guess
		if guessed {
			err := operation(likelyHost())
			r.guess = err == nil
			return err
		}
		if r.host == nil {
			if err := r.askHost(ctx); err != nil {
				return err
			}
		}
		return operation(r.host)
	}
	err := giterr.Retry(ctx, try)
	guessMayBeWrong := guessed && err != nil && !errors.Is(err, giterr.ErrTimeout) && !isLocalFault(err)
	if !guessMayBeWrong || ctx.Err() != nil {
		return err
	}
	return giterr.Retry(ctx, try)
}

// isLocalFault reports whether an error comes from a limit, the source policy or this machine's disk.
func isLocalFault(err error) bool {
	isLimit := errors.Is(err, ErrTooLarge) || giterr.IsForbidden(err)
	return isLimit || errors.Is(err, errStorage) || errors.As(err, new(*fs.PathError))
}

// askHost gets the advertisement, if need be through git's own HTTP client.
func (r *Remote) askHost(ctx context.Context) error {
	err := r.withIdleTimeout(ctx, r.link.advertisement, r.readHost)
	if _, isInProcess := r.link.(httpLink); isInProcess && giterr.IsRefusal(err) && r.endpoint.OnlyGitCanLogIn() {
		r.link = &streamLink{endpoint: r.endpoint}
		return r.askHost(ctx)
	}
	if errors.Is(err, gitremote.ErrVersion0) {
		r.link = &copyLink{endpoint: r.endpoint}
		return r.askHost(ctx)
	}
	return err
}

func (r *Remote) readHost(in *bufio.Reader) error {
	host, err := readAdvertisement(in)
	if err == nil {
		r.host = host
		r.endpoint.Learn(func(habits *gitremote.Habits) {
			habits.Version0, habits.NoFilters = !host.version2, !host.has("filter")
		})
	}
	return err
}

// An answerReader parses one answer.
type answerReader func(*bufio.Reader) error

func (r *Remote) exchange(ctx context.Context, host *advertisement, request *message, read answerReader) error {
	if request.err != nil {
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, request.err)
	}
	send := func(ctx context.Context, read bodyReader) error {
		return r.link.exchange(ctx, host.version2, request.Bytes(), read)
	}
	return r.withIdleTimeout(ctx, send, read)
}

// withIdleTimeout makes one request, and ends it if the host falls silent.
func (r *Remote) withIdleTimeout(
	ctx context.Context, send func(context.Context, bodyReader) error, read answerReader,
) error {
	onRead := func() {}
	if silence := r.Silence; silence > 0 {
		cause := fmt.Errorf("%w: the host sent nothing for %s", giterr.ErrTimeout, silence)
		var cancel context.CancelFunc
		ctx, cancel = gitremote.WithAnswerTimeout(ctx, silence, cause)
		defer cancel()
		onRead = func() { gitremote.RestartTimeout(ctx) }
	}
	err := send(ctx, func(response io.Reader) error {
		return read(bufio.NewReader(activityReader{response, onRead}))
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type activityReader struct {
	io.Reader
	onRead func()
}

func (r activityReader) Read(p []byte) (int, error) {
	defer r.onRead()
	return r.Reader.Read(p)
}

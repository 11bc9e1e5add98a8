package gitremote

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// OnlyGitCanLogIn reports whether the host has turned every login down, and
// offers a scheme that only git's own HTTP client has. [Endpoint.Connect] uses that client.
func (e *Endpoint) OnlyGitCanLogIn() bool {
	return e.IsHTTP() && e.http.offersGitsSchemes.Load() && e.trusts(e.address) && HasGit()
}

func hasGitsSchemes(challenges []string) bool {
	return slices.ContainsFunc(challenges, giterr.Meaning{"negotiate", "ntlm", "digest "}.In)
}

// ErrVersion0 means that git's HTTP client has logged in, but cannot carry the requests.
var ErrVersion0 = errors.New("the host lacks version 2 of git's protocol")

// connectThroughGit has git's HTTP helper carry the requests. See gitremote-helpers(7).
func (e *Endpoint) connectThroughGit(ctx context.Context) (io.ReadWriteCloser, error) {
	e.gitLogin.CompareAndSwap(int32(loginAtOnce), int32(loginOnDemand)) // the host has turned Basic down
	for {
		way, _ := e.gitLoginFor(ctx)
		stream, err := e.startHelper(ctx, way)
		if !e.giveUp(way, err) {
			return stream, err
		}
	}
}

func (e *Endpoint) startHelper(ctx context.Context, way gitLogin) (io.ReadWriteCloser, error) {
	// The root directory is in no repository, whose settings would count.
	call := e.withLogin(Call{Dir: string(os.PathSeparator), Args: []string{
		"-c", "protocol.version=2", "remote-" + e.address.scheme, e.URL, e.URL,
	}}, way, "")
	stream, err := e.start(ctx, "git", call, func(stderr string, exit error) error {
		return giterr.FromGit(basicLogin(e.login).removeFrom(stderr), exit)
	})
	if err != nil {
		return nil, err
	}
	in, answer := bufio.NewReader(stream), ""
	if _, err = io.WriteString(stream, "stateless-connect git-upload-pack\n"); err == nil {
		answer, err = in.ReadString('\n')
	}
	if err == nil && strings.TrimSpace(answer) != "" {
		err = ErrVersion0
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	return &helperStream{WriteCloser: stream, in: in}, nil
}

// A helperStream drops the packet with which the helper marks the end of each answer.
type helperStream struct {
	io.WriteCloser
	in   *bufio.Reader
	left int // bytes of the current packet
}

func (s *helperStream) Read(p []byte) (int, error) {
	const responseEnd = "0002"
	for s.left == 0 {
		head, err := s.in.Peek(len(responseEnd))
		if err != nil {
			return 0, err
		}
		if string(head) == responseEnd {
			_, _ = s.in.Discard(len(head)) // they are buffered
			continue
		}
		length, _ := strconv.ParseUint(string(head), 16, 16) // the helper has checked it
		s.left = max(int(length), len(head))
	}
	n, err := s.in.Read(p[:min(len(p), s.left)])
	s.left -= n
	return n, err
}

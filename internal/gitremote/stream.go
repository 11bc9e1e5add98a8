package gitremote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/internal/urlguard"
)

// Connect starts git-upload-pack through the system's ssh, at a git daemon,
// locally, or over HTTP if [Endpoint.OnlyGitCanLogIn]. It asks for protocol
// version 2, and the host may answer in 0. If the connection fails, reading and
// writing return an error with a kind. The stream ends with ctx or Close, which
// can be repeated.
func (e *Endpoint) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	if err := e.Unavailable(); err != nil {
		return nil, err
	}
	switch e.address.scheme {
	case "git":
		return e.dialDaemon(ctx)
	case "ssh":
		return e.connectOverSSH(ctx)
	case "http", "https":
		return e.connectThroughGit(ctx)
	}
	return e.start(ctx, "git", Call{Args: []string{
		"-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true",
		"upload-pack", "--", e.address.path,
	}}, giterr.FromGit)
}

const protocol = "version=2"

// processStream talks to a child's standard input and output.
type processStream struct {
	stdin    io.WriteCloser
	stdout   io.Reader
	stop     context.CancelFunc
	wait     func() error // returns why the process ended
	answered atomic.Bool
}

func (e *Endpoint) start(
	parent context.Context, program string, call Call, classify func(stderr string, exit error) error,
) (io.ReadWriteCloser, error) {
	ctx, stop := context.WithCancel(parent)
	stderr := new(proc.Tail)
	cmd := proc.Command(ctx, program, call.Args...)
	cmd.Dir, cmd.Env = call.Dir, slices.Concat(e.config.childEnv(), call.Env)
	cmd.Env = append(cmd.Env, "GIT_PROTOCOL="+protocol)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	// A shared connection holds this open until the host has closed the session, which Close must not wait for.
	complaints, errEnd, pipeErr := os.Pipe()
	defer errEnd.Close()
	cmd.Stderr = errEnd
	err := errors.Join(inErr, outErr, pipeErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		complaints.Close()
		if parent.Err() != nil {
			return nil, giterr.Transient(parent.Err())
		}
		return nil, fmt.Errorf("reaching %s needs %s: %w", e.URL, program, err)
	}
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		_, _ = io.Copy(stderr, complaints) // until either end is closed
	}()
	s := &processStream{stdin: stdin, stdout: stdout, stop: stop}
	s.wait = sync.OnceValue(func() error {
		exit := cmd.Wait()
		defer complaints.Close()
		if exit == nil && s.answered.Load() {
			return nil
		}
		select {
		case <-heard:
		case <-ctx.Done(): // explain sets a limit
		}
		if parent.Err() != nil {
			return giterr.Transient(parent.Err())
		}
		return classify(stderr.String(), exit)
	})
	return s, nil
}

func (s *processStream) Read(p []byte) (int, error) {
	n, err := s.stdout.Read(p)
	if n > 0 {
		s.answered.Store(true)
	}
	return n, s.explain(err)
}

func (s *processStream) Write(p []byte) (int, error) {
	n, err := s.stdin.Write(p)
	return n, s.explain(err)
}

// explain replaces a closed pipe by the reason for which the process ended.
func (s *processStream) explain(err error) error {
	if err == nil {
		return nil
	}
	s.stdin.Close()
	defer time.AfterFunc(time.Second, s.stop).Stop()
	if errors.Is(err, os.ErrClosed) {
		err = io.EOF
	}
	return cmp.Or(s.wait(), err)
}

func (s *processStream) Close() error {
	s.stdin.Close()
	s.stop()
	_ = s.wait() // it was told to end
	return nil
}

// daemonStream is a connection to git-daemon.
type daemonStream struct {
	io.Writer
	classifiedBody
	release func() bool
}

func (e *Endpoint) dialDaemon(ctx context.Context) (io.ReadWriteCloser, error) {
	port := cmp.Or(e.address.port, defaultPort("git"))
	var guard urlguard.Guard
	if !e.isNamersOwn(e.address) {
		if err := e.checkLink(ctx, &guard, e.address); err != nil {
			return nil, err
		}
	}
	conn, err := guard.Dial(ctx, "tcp", net.JoinHostPort(e.address.host, port))
	if err != nil {
		return nil, giterr.Transient(err)
	}
	request := fmt.Sprintf("git-upload-pack %s\x00host=%s\x00\x00%s\x00",
		e.address.path, e.address.hostPort(), protocol)
	if _, err := fmt.Fprintf(conn, "%04x%s", len(request)+4, request); err != nil {
		conn.Close()
		return nil, giterr.Transient(err)
	}
	release := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	return &daemonStream{conn, classifiedBody{conn}, release}, nil
}

func (s *daemonStream) Close() error {
	s.release()
	return s.classifiedBody.Close()
}

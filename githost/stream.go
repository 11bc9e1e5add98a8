package githost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/proc"
)

// Connect starts git-upload-pack for a repository that is not served over HTTP:
// through the system's ssh, at a git daemon, or locally. It asks for the given
// protocol version, 0 or 2, and the host may answer in 0. If the connection fails,
// reading and writing return an error with a kind. The stream ends with ctx or
// Close, which can be repeated.
func (e *Endpoint) Connect(ctx context.Context, version int) (io.ReadWriteCloser, error) {
	protocol := fmt.Sprintf("version=%d", version)
	switch e.at.scheme {
	case "git":
		return e.dialDaemon(ctx, protocol)
	case "file":
		return e.start(ctx, protocol, []string{
			"git", "-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--", e.at.path,
		})
	case "ssh":
		return e.start(ctx, protocol, e.sshArgs())
	}
	return nil, errors.New(e.URL + " is an HTTP URL")
}

func (e *Endpoint) sshCommand() string {
	return cmp.Or(e.env.get("GIT_SSH_COMMAND"), e.settings.get("core.sshcommand"))
}

// unattendedSSH are OpenSSH's options for never asking and never waiting for ever.
func unattendedSSH() []string {
	return []string{
		"-oBatchMode=yes",
		fmt.Sprintf("-oConnectTimeout=%.0f", connectTimeout.Seconds()),
		fmt.Sprintf("-oServerAliveInterval=%.0f", stallTimeout.Seconds()/3),
	}
}

// sshArgs is the command line that git would use.
func (e *Endpoint) sshArgs() []string {
	args := append([]string{"ssh"}, unattendedSSH()...)
	program := "ssh"
	if command := e.sshCommand(); command != "" {
		args = []string{"sh", "-c", command + ` "$@"`, "ssh"}
		program, _, _ = strings.Cut(command, " ")
	} else if custom := e.env.get("GIT_SSH"); custom != "" {
		args, program = []string{custom}, custom
	}
	variant := cmp.Or(e.env.get("GIT_SSH_VARIANT"), e.settings.get("ssh.variant"), strings.ToLower(filepath.Base(program)))
	portFlag := "-p"
	if strings.Contains(variant, "plink") || variant == "putty" {
		args, portFlag = append(args, "-batch"), "-P"
	} else if variant != "simple" {
		args = append(args, "-o", "SendEnv=GIT_PROTOCOL")
	}
	if e.at.port != "" {
		args = append(args, portFlag, e.at.port)
	}
	path := e.at.path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	return append(args, strings.TrimPrefix(e.at.user+"@"+e.at.host, "@"), "git-upload-pack '"+strings.ReplaceAll(path, "'", `'\''`)+"'")
}

// processStream talks to a child's standard input and output.
type processStream struct {
	stdin  io.WriteCloser
	stdout io.Reader
	stop   context.CancelFunc
	wait   func() error
}

func (e *Endpoint) start(parent context.Context, protocol string, args []string) (io.ReadWriteCloser, error) {
	ctx, stop := context.WithCancel(parent)
	stderr := new(proc.Tail)
	cmd := proc.Command(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stderr = append(e.config.childEnv(), "GIT_PROTOCOL="+protocol), stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("reaching %s needs %s: %w", e.URL, args[0], err)
	}
	return &processStream{stdin, stdout, stop, sync.OnceValue(func() error {
		if err := cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			return processFailure(parent, stderr.String(), err)
		}
		return nil
	})}, nil
}

func (s *processStream) Read(p []byte) (int, error) {
	n, err := s.stdout.Read(p)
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

func (e *Endpoint) dialDaemon(ctx context.Context, protocol string) (io.ReadWriteCloser, error) {
	dialer := net.Dialer{Timeout: connectTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(e.at.host, cmp.Or(e.at.port, defaultPort("git"))))
	if err != nil {
		return nil, Transient(err)
	}
	request := fmt.Sprintf("git-upload-pack %s\x00host=%s\x00\x00%s\x00", e.at.path, e.at.hostPort(), protocol)
	if _, err := fmt.Fprintf(conn, "%04x%s", len(request)+4, request); err != nil {
		conn.Close()
		return nil, Transient(err)
	}
	return &daemonStream{conn, classifiedBody{conn}, context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })}, nil
}

func (s *daemonStream) Close() error {
	s.release()
	return s.classifiedBody.Close()
}

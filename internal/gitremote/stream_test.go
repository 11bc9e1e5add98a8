package gitremote

import (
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
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// bare makes a repository whose path needs quoting for a shell.
func bare(t *testing.T) string {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "it's a $kit.git")
	_, err := gittest.Write(dir, gittest.Commit{Files: gittest.Files{"a": "b"}})
	must(t, err)
	return dir
}

func TestLocal(t *testing.T) {
	dir, host := bare(t), Config{Env: gittest.Environ("GIT_DIR=/elsewhere")}
	_ = expect(t, host, dir, nil)
	_ = expect(t, host, "file://"+dir, nil)
	_ = expect(t, host, dir+"-not", giterr.ErrMissing)
}

func TestSSH(t *testing.T) {
	dir, ssh := bare(t), gittest.StartSSH(t)
	name := ssh.Alias + ":" + dir
	_ = expect(t, Config{Env: gittest.Environ("GIT_SSH=" + gittest.WriteFile(t, t.TempDir(), "wrap",
		"#!/bin/sh\nexec "+ssh.Command+` "$@"`))}, name, nil)
	host := Config{Env: gittest.Configured(t, "[core]\nsshCommand = "+ssh.Command)}
	_ = expect(t, host, fmt.Sprintf("ssh://127.0.0.1:%d%s", ssh.Port, dir), nil)
	_ = expect(t, host, name+"-not", giterr.ErrMissing)

	must(t, os.Truncate(ssh.AuthorizedKeys, 0))
	_ = expect(t, host, name, giterr.ErrDenied)
	must(t, os.Truncate(ssh.KnownHosts, 0))
	if err := expect(t, host, name, giterr.ErrUnreachable); !strings.Contains(err.Error(), "known_hosts") {
		t.Error(err)
	}
}

// listen handles each connection to a loopback port, until the test ends.
func listen(t *testing.T, handle func(*net.TCPConn)) net.Addr {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	var handlers sync.WaitGroup
	t.Cleanup(func() { listener.Close(); handlers.Wait() })
	handlers.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			handlers.Go(func() { defer conn.Close(); handle(conn) })
		}
	})
	return listener.Addr()
}

func TestSilentHostEndsWithTheContext(t *testing.T) {
	t.Parallel()
	gittest.Need(t, "ssh")
	// The test cannot end before ssh has hung up.
	addr := listen(t, func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) })
	for _, scheme := range []string{"ssh", "git"} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		err := reach(ctx, Config{
			Env: gittest.Environ("GIT_SSH_COMMAND=ssh -F none"),
		}, scheme+"://"+addr.String()+"/a/b")
		cancel()
		if !errors.Is(err, giterr.ErrTimeout) {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}

func TestGitDaemon(t *testing.T) {
	dir := bare(t)
	addr := listen(t, func(conn *net.TCPConn) {
		socket, _ := conn.File()
		defer socket.Close()
		daemon := exec.Command("git", "daemon", "--inetd", "--export-all", "--log-destination=none",
			"--base-path="+filepath.Dir(dir))
		daemon.Stdin, daemon.Stdout, daemon.Env = socket, socket, gittest.Environ()
		_ = daemon.Run()
	})
	_ = expect(t, Config{Env: gittest.Environ()}, "git://"+addr.String()+"/"+filepath.Base(dir), nil)
}

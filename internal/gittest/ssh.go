package gittest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
)

// SSH is a real sshd on loopback that lets the current user in with one key.
// A repository in directory D is at "ssh://"+Alias+D, or at Alias+":"+D.
type SSH struct {
	Alias          string // a Host of the client configuration
	Command        string // ssh with that configuration, for GIT_SSH_COMMAND
	Port           int
	AuthorizedKeys string // empty this file to withdraw access
	KnownHosts     string
	ClientConfig   string
	// Accepted counts all connections, and Open those that have not ended.
	Accepted, Open atomic.Int32
}

// StartSSH runs sshd until the test ends.
func StartSSH(t TB) *SSH {
	t.Helper()
	sshd := Need(t, "sshd", "/usr/sbin/sshd")
	if !canLogIn() {
		t.Skip("this user has no account with a shell, so sshd would refuse the login")
	}
	if os.Geteuid() == 0 {
		check(t, os.MkdirAll("/run/sshd", 0o755)) // as root, sshd needs its empty chroot
	}
	dir := t.TempDir()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	s := &SSH{
		Alias:          "fixture.invalid",
		Command:        "ssh -F '" + filepath.Join(dir, "ssh_config") + "'",
		Port:           listener.Addr().(*net.TCPAddr).Port,
		AuthorizedKeys: filepath.Join(dir, "client.pub"),
		ClientConfig:   filepath.Join(dir, "ssh_config"),
		KnownHosts:     filepath.Join(dir, "known_hosts"),
	}
	ctx, stop := context.WithCancel(context.Background())
	var sessions sync.WaitGroup
	t.Cleanup(func() {
		stop()
		listener.Close()
		sessions.Wait()
	})
	s.configure(t, dir)
	sessions.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			s.Accepted.Add(1)
			s.Open.Add(1)
			sessions.Go(func() {
				defer s.Open.Add(-1)
				serveSSH(ctx, conn, sshd, filepath.Join(dir, "sshd_config"))
			})
		}
	})
	return s
}

func canLogIn() bool {
	account, err := exec.Command("getent", "passwd", strconv.Itoa(os.Getuid())).Output()
	if errors.Is(err, exec.ErrNotFound) { // macOS
		return true
	}
	noShell := bytes.HasSuffix(account, []byte("/nologin\n")) || bytes.HasSuffix(account, []byte("/false\n"))
	return err == nil && !noShell
}

// serveSSH hands one connection to sshd, as inetd would.
func serveSSH(ctx context.Context, conn *net.TCPConn, sshd, config string) {
	socket, err := conn.File()
	conn.Close()
	if err != nil {
		return
	}
	defer socket.Close()
	cmd := exec.CommandContext(ctx, sshd, "-i", "-e", "-f", config)
	cmd.Stdin, cmd.Stdout = socket, socket
	_ = cmd.Run() // the client sees a failure
}

func (s *SSH) configure(t TB, dir string) {
	for _, key := range []string{"host", "client"} {
		check(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	hostKey, err := os.ReadFile(filepath.Join(dir, "host.pub"))
	check(t, err)
	me, err := user.Current()
	check(t, err)
	for name, content := range map[string]string{
		"known_hosts": fmt.Sprintf("[127.0.0.1]:%d %s", s.Port, hostKey),
		"sshd_config": fmt.Sprintf(sshdConfig, dir),
		"ssh_config":  fmt.Sprintf(sshConfig, dir, s.Alias, s.Port, me.Username),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

const sshdConfig = `HostKey "%[1]s/host"
AuthorizedKeysFile "%[1]s/client.pub"
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
AcceptEnv GIT_PROTOCOL
SetEnv "HOME=%[1]s" GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=uploadpack.allowFilter GIT_CONFIG_VALUE_0=true
`

const sshConfig = `Host %[2]s
	HostName 127.0.0.1
	Port %[3]d
	User %[4]s
Host *
	IdentityFile "%[1]s/client"
	IdentitiesOnly yes
	IdentityAgent none
	KexAlgorithms curve25519-sha256
	UserKnownHostsFile "%[1]s/known_hosts"
	GlobalKnownHostsFile none
`

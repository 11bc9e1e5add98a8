package gitremote

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/internal/tempdir"
)

const (
	// maxSessions is sshd's default. Past a host's own limit, ssh makes another connection by itself.
	maxSessions = 10
	// masterJoinTime is how long a master takes further repositories. A host checks the key only
	// for a new connection, so a refresh must not use an old one.
	masterJoinTime = 5 * time.Second
	// masterIdleSeconds is how long a master outlives its last session, and so a kill of this process.
	masterIdleSeconds = 3
	// maxSocketPath is the limit of macOS, less the suffix with which ssh first makes the socket.
	maxSocketPath = 103 - 17
)

// An sshMaster is one connection of OpenSSH that the open endpoints of a host share. Whichever
// ssh comes first makes it. See ControlMaster in ssh_config(5).
type sshMaster struct {
	key     string
	created time.Time
	users   int // guarded by sshMasters

	preparing sync.Once
	dir       *tempdir.Dir
	socket    string // "" if the connection cannot be shared

	hasFirst   atomic.Bool
	firstEnded chan struct{}
}

var sshMasters struct {
	sync.Mutex
	latest map[string]*sshMaster
}

func shareSSH(e *Endpoint) *sshMaster {
	key := fmt.Sprintf("%s@%s %q %q", e.address.user, e.address.hostPort(), e.sshCommand(), e.env)
	sshMasters.Lock()
	defer sshMasters.Unlock()
	if sshMasters.latest == nil {
		sshMasters.latest = map[string]*sshMaster{}
	}
	m := sshMasters.latest[key]
	if m == nil || m.users == maxSessions || time.Since(m.created) > masterJoinTime {
		m = &sshMaster{key: key, created: time.Now(), firstEnded: make(chan struct{})}
		sshMasters.latest[key] = m
	}
	m.users++
	return m
}

func (m *sshMaster) release() {
	sshMasters.Lock()
	m.users--
	isUnused := m.users == 0
	if isUnused && sshMasters.latest[m.key] == m {
		delete(sshMasters.latest, m.key)
	}
	sshMasters.Unlock()
	if !isUnused {
		return
	}
	m.preparing.Do(func() {})
	if m.socket != "" {
		terminateMaster(m.socket)
	}
	_ = m.dir.Close() // a later start sweeps what is left
}

// sharingOptions returns ssh's options for using the shared connection, or nil.
func (e *Endpoint) sharingOptions() []string {
	m := e.master
	if m == nil {
		return nil
	}
	m.preparing.Do(func() {
		if !e.mayShareSSH() {
			return
		}
		m.dir, _ = tempdir.Make()
		if m.dir == nil { // then each repository connects by itself
			return
		}
		// Ssh would expand or split other marks.
		if socket := filepath.Join(m.dir.Path(), "s"); len(socket) <= maxSocketPath && isWord(socket, "/._-+") {
			m.socket = socket
		}
	})
	if m.socket == "" {
		return nil
	}
	persist := fmt.Sprint("-oControlPersist=", masterIdleSeconds)
	return []string{"-oControlMaster=auto", "-oControlPath=" + m.socket, persist}
}

// awaitMaster lets the first caller go at once, and the others when its ssh has logged
// in or has ended. Call ended when the process has. It can be called again.
func (e *Endpoint) awaitMaster(ctx context.Context) (ended func()) {
	m := e.master
	if e.sharingOptions() == nil {
		return func() {}
	}
	if m.hasFirst.CompareAndSwap(false, true) {
		return sync.OnceFunc(func() { close(m.firstEnded) })
	}
	for {
		if _, err := os.Lstat(m.socket); err == nil {
			return func() {}
		}
		select {
		case <-time.After(2 * time.Millisecond):
			continue
		case <-m.firstEnded:
		case <-ctx.Done():
		}
		return func() {}
	}
}

// terminateMaster does what `ssh -O exit` does, without the time of a process. See OpenSSH's PROTOCOL.mux.
func terminateMaster(socket string) {
	const (
		length    = "\x00\x00\x00\x08"
		hello     = length + "\x00\x00\x00\x01" + "\x00\x00\x00\x04" // in version 4
		terminate = length + "\x10\x00\x00\x05" + "\x00\x00\x00\x00" // as request 0
	)
	conn, err := net.DialTimeout("unix", socket, time.Second)
	if err != nil {
		return
	}
	defer conn.Close()
	// A master that does not answer ends when it is idle.
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(conn, hello+terminate)
	_, _ = io.Copy(io.Discard, conn)
}

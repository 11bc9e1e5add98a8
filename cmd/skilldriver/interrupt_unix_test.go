//go:build unix

package main

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
)

func TestInterruptDuringAStart(t *testing.T) {
	t.Parallel()
	host, asked := acmeHost(t), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(asked) })
	host.SetFault(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		arrive()
		<-r.Context().Done()
	})
	var stderr strings.Builder
	cmd := newCommand(t, "list", "--git-base", host.URL, "--repo", "acme/app")
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-asked
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %v", err)
	}
	wantText(t, stderr.String(), "stopped: interrupt", "!clone_failed")
	if left, err := os.ReadDir(cmd.Dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

//go:build linux

package clients

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skilldriver/skilldriver/cmd/skilldriver/internal/testbuild"
)

// binVariable gives the tests, inside the namespace, the directory with the clients and skilldriver.
const binVariable = "CLIENTS_TEST_BIN"

var (
	binDir = os.Getenv(binVariable)
	// unavailable tells why no client may run in this process.
	unavailable error
)

// TestMain runs the tests again in a new network namespace.
func TestMain(m *testing.M) {
	if binDir != "" {
		unavailable = raiseLoopback()
	} else if unavailable = runIsolated(); unavailable == nil {
		return
	} else if failed, ran := errors.AsType[*exec.ExitError](unavailable); ran {
		os.Exit(max(failed.ExitCode(), 1))
	}
	m.Run()
}

func runIsolated() error {
	dir, err := os.MkdirTemp("", "skilldriver-clients-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := linkPrograms(dir); err != nil {
		return err
	}
	if _, err := testbuild.Into(dir); err != nil {
		return err
	}
	tests := exec.Command(os.Args[0], os.Args[1:]...)
	tests.Env = []string{binVariable + "=" + dir, "PATH=" + dir + ":/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = newNetworkNamespace()
	if err := tests.Start(); err != nil {
		return fmt.Errorf("no network namespace can be made: %w", err)
	}
	return tests.Wait()
}

func newNetworkNamespace() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: gid, Size: 1}}
	}
	return attr
}

// linkPrograms links the pinned clients into dir. It never looks for a client on PATH.
func linkPrograms(dir string) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	tools := filepath.Join(cache, "skilldriver-ci")
	wanted, err := os.ReadFile("testdata/packages.txt")
	if err != nil {
		return err
	}
	if installed, _ := os.ReadFile(filepath.Join(tools, "clients/installed")); !bytes.Equal(installed, wanted) {
		return errors.New("the clients are not installed; run .ci/clients")
	}
	node, err := exec.LookPath(filepath.Join(tools, "node/bin/node"))
	if err != nil {
		if node, err = exec.LookPath("node"); err != nil {
			return err
		}
	}
	// No install script has run, so two of the packages have not linked their platform's binary.
	modules := filepath.Join(tools, "clients/node_modules")
	platform := "linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	for name, target := range map[string]string{
		"node":     node,
		"claude":   modules + "/@anthropic-ai/claude-code-" + platform + "/claude",
		"codex":    modules + "/@openai/codex/bin/codex.js",
		"gemini":   modules + "/@google/gemini-cli/bundle/gemini.js",
		"opencode": modules + "/opencode-" + platform + "/bin/opencode",
	} {
		// With a dangling link, a shell would go on along PATH.
		if _, err := exec.LookPath(target); err != nil {
			return err
		}
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// raiseLoopback fails unless the namespace is new, which shows in that nothing is up.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, found := range interfaces {
		if found.Flags&net.FlagUp != 0 {
			return fmt.Errorf("this is no new network namespace: %s is up", found.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

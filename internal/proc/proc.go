// Package proc starts child processes that cannot prompt, do not inherit
// skilldriver's secrets, and end together with everything that they started.
package proc

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// grace is how long a process may clean up after it was asked to end, and how
// long Wait keeps reading output that a process's children still hold open.
const grace = time.Second

// Command is like [exec.CommandContext], but the process has no terminal, gets
// [Environ], and takes its descendants with it when ctx ends.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = Environ()
	cmd.SysProcAttr = detached()
	cmd.WaitDelay = grace
	cmd.Cancel = func() error {
		End(cmd)
		return nil
	}
	return cmd
}

// Run runs a [Command] to its end. On Linux the process is also told to end
// if this program is killed meanwhile.
func Run(cmd *exec.Cmd) error {
	// The kernel ties that signal to the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	EndWithParent(cmd)
	return cmd.Run()
}

// Environ returns this process's environment without skilldriver's tokens and
// secrets, followed by extra.
func Environ(extra ...string) []string {
	return append(WithoutSecrets(os.Environ()), extra...)
}

// WithoutSecrets returns a copy of env without skilldriver's own settings.
// All of them go, because a spec or a database URL can hold a password too;
// only the directories, which a nested run should share, stay.
func WithoutSecrets(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		name = strings.ToUpper(name)
		return strings.HasPrefix(name, "SKILLDRIVER_") &&
			name != "SKILLDRIVER_SKILLS_DIR" && name != "SKILLDRIVER_CACHE_DIR"
	})
}

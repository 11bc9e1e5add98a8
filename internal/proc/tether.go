package proc

import (
	"context"
	"os"
	"os/exec"
	"runtime"
)

// A Tether ends a [Command] and its descendants if this program is killed. It is
// a shell that reads a pipe, which the system closes at this program's end.
// Without a shell, as on Windows, it is nil and does nothing.
type Tether struct {
	watcher *exec.Cmd
	pipe    *os.File
}

const (
	// announceScript sends the id of its group, and becomes the command.
	announceScript = `echo $$ >&3; exec "$@" 3>&-`
	// watchScript takes a second line for the end of the group's leader. As in Lingers,
	// a process with that id then shows that the group is someone else's.
	watchScript = `read -r group || exit
if read -r _; then read -r _; kill -0 "$group" && exit; fi
kill -TERM "-$group" && sleep 1 && kill -KILL "-$group"`
)

// NewTether tethers a command that has not yet started. The caller releases it.
func NewTether(cmd *exec.Cmd) *Tether {
	const shell = "/bin/sh"
	if runtime.GOOS == "windows" || cmd.Err != nil {
		return nil
	}
	input, pipe, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer input.Close()
	watcher := Command(context.Background(), shell, "-c", watchScript)
	watcher.Stdin, watcher.Dir = input, "/"
	if watcher.Start() != nil {
		pipe.Close()
		return nil
	}
	cmd.Path, cmd.Args = shell, append([]string{shell, "-c", announceScript, "sh", cmd.Path}, cmd.Args[1:]...)
	cmd.ExtraFiles = []*os.File{pipe}
	return &Tether{watcher: watcher, pipe: pipe}
}

// Linger says that the command has ended, and that the tether stays for what it has left running.
func (t *Tether) Linger() {
	if t != nil {
		_, _ = t.pipe.WriteString("\n") // fails only if someone has ended the watcher
	}
}

// Release ends the tether, and leaves the command's processes as they are.
func (t *Tether) Release() {
	if t == nil {
		return
	}
	_ = t.watcher.Process.Kill() // someone may have ended it
	_ = t.watcher.Wait()         // which reports the kill
	t.pipe.Close()
}

package gitremote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/urlguard"
)

func (e *Endpoint) sshCommand() string {
	return cmp.Or(e.env.Get("GIT_SSH_COMMAND"), e.settings.Get("core.sshcommand"))
}

// unattendedSSH are OpenSSH's options for never asking and never waiting for ever.
func unattendedSSH() []string {
	return []string{
		"-oBatchMode=yes",
		fmt.Sprintf("-oConnectTimeout=%.0f", connectTimeout.Seconds()),
		fmt.Sprintf("-oServerAliveInterval=%.0f", stallTimeout.Seconds()/3),
	}
}

func (e *Endpoint) connectOverSSH(ctx context.Context) (io.ReadWriteCloser, error) {
	if !e.isNamersOwn(e.address) {
		// A name without an address may be an alias of ssh's. One that moves later shows the wrong key.
		var guard urlguard.Guard
		_, unknown := guard.Zone(ctx, e.address.host)
		if err := cmp.Or(unknown, e.checkLink(ctx, &guard, e.address)); err != nil {
			return nil, err
		}
	}
	args := e.sshArgs()
	return e.start(ctx, args[0], Call{Dir: e.sshDir, Args: args[1:]}, giterr.FromSSH)
}

// sshArgs is the command line that git would use.
func (e *Endpoint) sshArgs() []string {
	args := append([]string{"ssh"}, unattendedSSH()...)
	program := "ssh"
	if command := e.sshCommand(); command != "" {
		args = []string{"sh", "-c", command + ` "$@"`, "ssh"}
		program, _, _ = strings.Cut(command, " ")
	} else if custom := e.env.Get("GIT_SSH"); custom != "" {
		args, program = []string{custom}, custom
	}
	program = strings.ToLower(filepath.Base(program))
	variant := cmp.Or(e.env.Get("GIT_SSH_VARIANT"), e.settings.Get("ssh.variant"), program)
	portFlag := "-p"
	if strings.Contains(variant, "plink") || variant == "putty" {
		args, portFlag = append(args, "-batch"), "-P"
	} else if variant != "simple" {
		args = append(args, "-o", "SendEnv=GIT_PROTOCOL")
	}
	if e.address.port != "" {
		args = append(args, portFlag, e.address.port)
	}
	path := e.address.path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	destination := strings.TrimPrefix(e.address.user+"@"+e.address.host, "@")
	return append(args, destination, "git-upload-pack "+gitsyntax.ShellQuote(path))
}

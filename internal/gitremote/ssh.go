package gitremote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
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
	args := e.sshArgs("git-upload-pack")
	ended := e.awaitMaster(ctx)
	stream, err := e.start(ctx, args[0], Call{Dir: e.sshDir, Args: args[1:]}, giterr.FromSSH)
	if err != nil {
		ended()
		return nil, err
	}
	return sshStream{stream, ended}, nil
}

type sshStream struct {
	io.ReadWriteCloser
	ended func()
}

func (s sshStream) Close() error {
	defer s.ended()
	return s.ReadWriteCloser.Close()
}

func (e *Endpoint) sshVariant(program string) string {
	return cmp.Or(e.env.Get("GIT_SSH_VARIANT"), e.settings.Get("ssh.variant"), program)
}

func (e *Endpoint) sshDestination() string {
	return strings.TrimPrefix(e.address.user+"@"+e.address.host, "@")
}

// sshVariables tell the system's git in dir which ssh to run, unless that is the repository's choice.
func (e *Endpoint) sshVariables(dir string) []string {
	command := e.env.Get("GIT_SSH_COMMAND")
	if command == "" {
		settings, _ := gitconfig.LoadFor(e.env, dir) // git reports a bad file
		command = settings.Get("core.sshcommand")
		// A condition may hold only in the repository that git is about to make.
		hasCondition := slices.ContainsFunc(settings, func(s gitconfig.Setting) bool {
			return strings.HasPrefix(s.Key, "includeif.")
		})
		if hasCondition || command != e.sshCommand() || command == "" && e.env.Get("GIT_SSH") != "" {
			return nil
		}
	}
	options := e.sharingOptions()
	if command != "" && options == nil {
		return nil
	}
	command = cmp.Or(command, "ssh "+strings.Join(unattendedSSH(), " "))
	if options == nil {
		return []string{"GIT_SSH_COMMAND=" + command}
	}
	// A submodule may be on another host, port or account.
	own := fmt.Sprintf(`*" -p %s %s "*`, e.address.port, e.sshDestination())
	if e.address.port == "" {
		own = fmt.Sprintf(`*" -p "*) ;; *" %s "*`, e.sshDestination())
	}
	script := fmt.Sprintf(`f() { case " $* " in %s) set -- %s "$@" ;; esac; %s "$@"; }; f`,
		own, strings.Join(options, " "), command)
	return []string{"GIT_SSH_COMMAND=" + script, "GIT_SSH_VARIANT=ssh"}
}

// sshArgs is the command line with which git would run a service on the repository.
func (e *Endpoint) sshArgs(service string, words ...string) []string {
	args := append([]string{"ssh"}, unattendedSSH()...)
	program := "ssh"
	if command := e.sshCommand(); command != "" {
		args = []string{"sh", "-c", command + ` "$@"`, "ssh"}
		program, _, _ = strings.Cut(command, " ")
	} else if custom := e.env.Get("GIT_SSH"); custom != "" {
		args, program = []string{custom}, custom
	}
	program = strings.ToLower(filepath.Base(program))
	variant := e.sshVariant(program)
	args = append(args, e.sharingOptions()...)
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
	remote := append([]string{service, gitsyntax.ShellQuote(path)}, words...)
	return append(args, e.sshDestination(), strings.Join(remote, " "))
}

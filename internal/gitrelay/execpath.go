package gitrelay

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

var (
	//go:embed common.sh
	commonScript string
	//go:embed helper.sh
	helperScript string
	//go:embed lfs.sh
	lfsScript string
)

const listName = "relayed-repos"

// writeExecPath fills r.dir as a GIT_EXEC_PATH: links to git's own programs, but
// for its HTTP helpers and Git LFS. Settings could not do this: insteadOf shows in
// `git remote -v`, and no_proxy overrides a proxy.
func (r *Relay) writeExecPath(ctx context.Context, host gitremote.Config) error {
	own, err := gitremote.OfflineGit(ctx, host, gitremote.Call{Args: []string{"--exec-path"}})
	if err != nil {
		return err
	}
	programs, err := os.ReadDir(own)
	if err != nil {
		return err
	}
	head := fmt.Sprintf("#!/bin/sh\nreal=%s\nlist=%s\nrelay=http://%s\nkey=$%s\n\n%s\n",
		gitsyntax.ShellQuote(own), gitsyntax.ShellQuote(filepath.Join(r.dir, listName)),
		r.listener.Addr(), r.keyVariable(), commonScript)
	scripts := map[string]string{
		"git-remote-http": helperScript, "git-remote-https": helperScript, "git-lfs": lfsScript,
	}
	for name, script := range scripts {
		file := filepath.Join(r.dir, name)
		if err := os.WriteFile(file, []byte(head+script), 0o755); err != nil {
			return err
		}
		if _, err := exec.LookPath(file); err != nil {
			return fmt.Errorf("no program can be run from %s; choose another cache directory", r.dir)
		}
	}
	for _, program := range programs {
		name := program.Name()
		if scripts[name] != "" || name == listName {
			continue
		}
		if err := os.Symlink(filepath.Join(own, name), filepath.Join(r.dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// list tells the scripts of one more repository.
func (r *Relay) list(url string) error {
	file, err := os.OpenFile(filepath.Join(r.dir, listName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, strings.TrimSuffix(url, ".git"))
	return errors.Join(err, file.Close())
}

//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

func TestAnotherUserGetsSubmodulesAndLFSFiles(t *testing.T) {
	gittest.Need(t, "git-lfs")
	im := newImage(t)
	im.git.ServeLFS("acme/lib", "The weights.")
	lib := im.git.Push("acme/lib", gittest.Commit{Files: gittest.Files{"lib.txt": "The library."}})
	im.git.Push("acme/app", gittest.Commit{Submodules: []gittest.Submodule{{Path: "lib", URL: "../lib.git", Commit: lib}}})
	config := gittest.WriteFile(t, filepath.Join(im.dir, "home"), ".gitconfig", gittest.LFSFilter)
	prepare := im.bake("prepare")
	prepare.Env = append(prepare.Env, "GIT_CONFIG_GLOBAL="+config)
	if out, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	im.shell("chmod -R a-w cache && chmod a+r home/.gitconfig")
	im.git.Reset()

	out, err := im.start("run --harness claude --strict", "--", "sh", "-c",
		"cat lib/lib.txt lib/data/model.bin && git diff --quiet")
	if err != nil || !strings.Contains(out, "The library.The weights.") {
		t.Errorf("%v\n%s", err, out)
	}
	if requests := im.git.Stats("").Requests; requests > 0 {
		t.Errorf("the offline start made %d requests", requests)
	}
}

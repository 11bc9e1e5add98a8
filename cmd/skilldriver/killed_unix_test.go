//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

func TestEditsInTheSkillsDirOutliveAKill(t *testing.T) {
	t.Parallel()
	host := gittest.Start(t, gittest.Options{})
	host.Push("acme/kit", gittest.Commit{Files: gittest.Files{"deploy/SKILL.md": gittest.Skill("deploy", "Ships.")}})
	const editAndKill = `echo learnt >"$SKILLDRIVER_SKILLS_DIR/deploy/notes.md"; kill -KILL $PPID`
	for name, cacheDir := range map[string]string{"in the cache": t.TempDir(), "without a cache": os.DevNull + "/cache"} {
		t.Run(name, func(t *testing.T) {
			work, temp := t.TempDir(), t.TempDir()
			run := func(args ...string) error {
				cmd := newCommand(t, args...)
				cmd.Env = append(cmd.Env, "SKILLDRIVER_CACHE_DIR="+cacheDir, "TMPDIR="+temp)
				return cmd.Run()
			}
			err := run("run", "--harness", "claude", "--workdir", work, "--git-base", host.URL,
				"--require", "acme/kit:deploy", "--", "sh", "-c", editAndKill)
			if err == nil || err.Error() != "signal: killed" {
				t.Fatalf("the run ended with %v", err)
			}
			_ = run("cache", "prune", "--all") // which fails without a cache
			if err := run("list"); err != nil {
				t.Fatal(err)
			}

			kept, _ := filepath.Glob(filepath.Join(work, ".skilldriver-kept", "deploy-*", "*"))
			if len(kept) != 1 {
				t.Fatalf("kept %q, want the notes alone", kept)
			}
			if text, err := os.ReadFile(kept[0]); string(text) != "learnt\n" {
				t.Errorf("the notes are %q, %v", text, err)
			}
			for _, pattern := range []string{cacheDir + "/store-v1/runs/*/data/skills", temp + "/*"} {
				if left, _ := filepath.Glob(pattern); len(left) > 0 {
					t.Errorf("%q is left", left)
				}
			}
		})
	}
}

//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A plugin's skill goes through publish and sync, runs, and leaves nothing behind.
func TestACatalogSkillRunsFromItsDirectory(t *testing.T) {
	t.Parallel()
	source, temp, db := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "registry.db")
	saveSkill(t, filepath.Join(source, "garden/skills/rake"), "rake", "Run: ${CLAUDE_PLUGIN_ROOT}/scripts/rake.sh")
	gittest.WriteFile(t, source, "garden/scripts/lib.sh", "word=raked")
	script := gittest.WriteFile(t, source, "garden/scripts/rake.sh", "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\necho $word")
	if err := os.Chmod(script, 0o755); err != nil {
		t.Fatal(err)
	}
	url, token, _ := serveMCPRegistryAt(t, db)
	administer := func(args ...string) {
		if out, err := newCommand(t, append(args, "--db", db)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v: %s", args, err, out)
		}
	}
	administer("registry", "publish", "team", source, "--entitle", "everyone")
	load := func() (server *exec.Cmd, script string) {
		server = newCommand(t, "serve", "--registry", url, "--subscription", "team", "--sync-interval", "1s")
		server.Env = append(server.Env, "SKILLDRIVER_REGISTRY_TOKEN="+token, "TMPDIR="+temp)
		agent := connect(t, &sdk.CommandTransport{Command: server})
		script = agent.expect("get_skill", `{"skill_id": "rake"}`, `Run: (.*)`)
		if out, err := exec.CommandContext(t.Context(), script).Output(); string(out) != "raked\n" {
			t.Fatalf("%s printed %q: %v", script, out, err)
		}
		return server, script
	}
	awaitRemoval := func(name, after string) {
		for deadline := time.Now().Add(time.Minute); skillfs.Exists(name); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s is still there after %s", name, after)
			}
		}
	}

	killed, left := load()
	_, current := load()
	if !skillfs.Exists(left) {
		t.Fatal("a start swept the directory of a running server")
	}
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_, _ = killed.Process.Wait()
	load()
	awaitRemoval(left, "a kill and the next start")
	administer("registry", "subscription", "withdraw", "team", "everyone")
	awaitRemoval(current, "the revocation")
}

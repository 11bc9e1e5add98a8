package harness

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

const churnVariable = "HARNESS_TEST_SOURCE"

func TestMain(m *testing.M) {
	if source := os.Getenv(churnVariable); source != "" {
		churn(source)
	}
	os.Setenv("HOME", os.DevNull)
	goleak.VerifyTestMain(m)
}

// churn publishes and withdraws in the working directory until it is killed.
func churn(source string) {
	ctx := context.Background()
	set := skills.Scan(ctx, skills.ScanConfig{Dir: source, Layout: skills.Collection})
	list := slices.Collect(skills.NewManager(set).View(ctx, skills.Filter{}).All())
	for {
		p := Publish(Known()[0], ".")
		fmt.Println(p.Update(ctx, list))
		p.Close()
	}
}

func TestKilledAtAnyMoment(t *testing.T) {
	source := write(t, t.TempDir(), kit())
	dir := repo(t, files{".claude/skills/own/SKILL.md": ok("own")})
	before, list := snapshot(t, dir), listOf(t, scanOf(t, source, skills.SourceDir))
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		cmd := exec.Command(os.Args[0])
		cmd.Dir, cmd.Env = dir, append(os.Environ(), churnVariable+"="+source)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		problems, _ := bufio.NewReader(out).ReadString('\n')
		time.AfterFunc(time.Duration(random.IntN(10_000))*time.Microsecond, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		if problems != "[]\n" {
			t.Fatalf("round %d: %s", round, problems)
		}
		var notices []string
		if skillfs.Exists(dir + "/.claude/skills/oak/SKILL.md") {
			notices = append(notices, "kept in")
			wantFile(t, dir, ".claude/skills/oak/scripts/go.sh", "#!/bin/sh\n")
			write(t, dir, files{".claude/skills/oak/SKILL.md": "edited"})
		}

		// The next run starts clean, be it for this harness or another.
		h := Known()[round%2]
		p := publish(t, h.Name, dir, list, notices...)
		for _, notice := range p.Kept() {
			wantFile(t, notice.Path, "SKILL.md", "edited")
			must(t, os.RemoveAll(filepath.Dir(notice.Path)))
		}
		wantFile(t, dir, h.SkillDir+"/oak/SKILL.md", ok("oak"))
		must(t, p.Close())
		wantTree(t, dir, before)
	}
}

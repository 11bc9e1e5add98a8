//go:build unix

package proof

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// An agent gets the skills, the winner of each name and the files that the
// model gives, whatever the sources and the interface.
func TestEverySourceAndInterfaceAgreesWithTheModel(t *testing.T) {
	gittest.Need(t, "git")
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &setup{machine: newMachine(t)}
		s.agentDir = s.work
		var offers []offer
		for _, source := range sources {
			if rapid.Uint64().Draw(t, "uses "+source.name)%uint64(source.oneIn) == 1 {
				offers = append(offers, source.add(s, drawTree(t, source.name))...)
			}
		}
		policy := drawPolicy(t)
		for _, name := range policy.include {
			s.configure("include", name)
		}
		for _, name := range policy.exclude {
			s.configure("exclude", name)
		}
		for _, name := range policy.blocked {
			s.startRegistry()
			s.succeed("registry", "block", name, "--db", s.database())
		}
		config := filepath.Join(s.root, "agent.yaml")
		must(t, os.WriteFile(config, []byte(strings.Join(s.config, "\n")), 0o644))
		t.Logf("the configuration:\n%s", strings.Join(s.config, "\n"))

		want := newModel(offers, policy)
		s.checkGo(config, want)
		s.checkMCP(config, want)
		s.checkRun(config, want)
		s.checkExport(config, want)
	})
}

func (s *setup) compare(through string, got, want map[string]seenSkill) {
	s.t.Helper()
	s.compareKeys(through+" has the skills", slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)))
	for mark, skill := range want {
		if got[mark].Wins != skill.Wins {
			s.t.Fatalf("%s: that %q wins its name is %t, want %t", through, mark, got[mark].Wins, skill.Wins)
		}
		s.compareFiles(through+": "+mark, got[mark].Files, skill.Files)
	}
}

func (s *setup) compareFiles(what string, got, want map[string]string) {
	s.t.Helper()
	s.compareKeys(what+" has the files", slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)))
	for name, text := range want {
		if name != "SKILL.md" && got[name] != text {
			s.t.Fatalf("%s: %s holds %q, want %q", what, name, got[name], text)
		}
	}
}

func (s *setup) compareKeys(what string, got, want []string) {
	s.t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s\n got %q\nwant %q", what, got, want)
	}
}

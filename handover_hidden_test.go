//go:build unix

package skilldriver_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// No agent is started here. The tests in cmd/skilldriver/internal/clients show that the agents obey the switches.

// hiding is a fleet whose machine's home is this process's, as it is for a harness.
type hiding struct {
	*fleet
	mu       sync.Mutex
	problems []skilldriver.Problem
}

func newHiding(t *testing.T, blocked ...string) *hiding {
	h := &hiding{fleet: &fleet{Server: feedtest.NewServer(100), t: t}}
	t.Cleanup(h.Close)
	h.SetAgent("token", "ant", "own")
	h.steer(nil, blocked...)
	h.cfg = isolated(t, skilldriver.Config{
		Registry: h.URL, RegistryToken: skilldriver.NewSecret("token"), SyncInterval: 50 * time.Millisecond,
		Dirs: []string{t.TempDir()},
		OnProblems: func(problems []skilldriver.Problem) {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.problems = append(h.problems, problems...)
		},
	})
	t.Setenv("HOME", h.cfg.Home)
	for _, name := range []string{
		"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR",
		"OPENCODE_PERMISSION",
	} {
		t.Setenv(name, "")
	}
	return h
}

func (h *hiding) plant(base, dir, description string) {
	gittest.WriteFile(h.t, base, dir+"/SKILL.md", gittest.Skill(filepath.Base(dir), description))
}

func (h *hiding) handOver(harness string, options ...skilldriver.HandoverOption) *skilldriver.Handover {
	h.t.Helper()
	handover := must(h.begin().HandOver(h.t.Context(), harness, options...))(h.t)
	h.t.Cleanup(func() { h.check(handover.Close()) })
	return handover
}

// told gives the severity and code of each problem whose message has the text.
func (h *hiding) told(text string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var found []string
	for _, problem := range h.problems {
		if strings.Contains(problem.Message, text) {
			found = append(found, string(problem.Severity)+" "+string(problem.Code))
		}
	}
	return strings.Join(found, ", ")
}

func (h *hiding) wantTold(text, want string) {
	h.t.Helper()
	if got := h.told(text); got != want {
		h.t.Errorf("the problems with %q are %q, want %q", text, got, want)
	}
}

// wantOff checks the names that Claude Code is told to turn off, or the directories that Codex is.
func (h *hiding) wantOff(harness, want string) {
	h.t.Helper()
	cmd := h.handOver(harness).Command("/none/" + harness)
	h.check(cmd.Err)
	switches := strings.Join(cmd.Args[1:], " ")
	if file, ok := strings.CutPrefix(switches, "--settings="); ok {
		switches = read(h.t, file)
	}
	names := map[string]bool{}
	for _, match := range regexp.MustCompile(`([\w-]+)(":"off"|/SKILL.md")`).FindAllStringSubmatch(switches, -1) {
		names[match[1]] = true
	}
	if got := strings.Join(slices.Sorted(maps.Keys(names)), " "); got != want {
		h.t.Errorf("%s turns off %q, want %q", harness, got, want)
	}
}

func TestWithNothingHiddenTheCommandIsAsGiven(t *testing.T) {
	h := newHiding(t, "elsewhere")
	h.plant(h.cfg.Home, ".claude/skills/fine", "Fine.")
	h.plant(h.cfg.Home, ".agents/skills/fine", "Fine.")
	h.plant(h.cfg.Dirs[0], "elsewhere", "No agent finds it.")
	for _, harness := range []string{"claude", "codex", "gemini", "opencode"} {
		cmd := h.handOver(harness).Command("/none/"+harness, "go")
		if !slices.Equal(cmd.Args[1:], []string{"go"}) {
			t.Errorf("the arguments are %q", cmd.Args)
		}
		for _, variable := range cmd.Env {
			if regexp.MustCompile(`^(GEMINI_CLI_HOME|OPENCODE_PERMISSION)=.`).MatchString(variable) {
				t.Errorf("%s gets %s", harness, variable)
			}
		}
	}
}

func TestBlocksReachSkillsThatAreNotScanned(t *testing.T) {
	h := newHiding(t)
	h.cfg.NoHome = true
	for _, name := range []string{"named", "hashed", "twin", "fine"} {
		h.plant(h.cfg.Home, ".claude/skills/"+name, "A skill.")
	}
	h.plant(h.cfg.Dirs[0], "twin", "A skill.")
	gittest.WriteFile(t, h.cfg.Home, ".claude/skills/broken/SKILL.md", "")
	hashed := skills.Scan(t.Context(), skills.ScanConfig{Dir: h.cfg.Home + "/.claude/skills/hashed"}).All()[0]
	h.steer(nil, "named", "broken", "dir:twin", must(skills.Digest(t.Context(), hashed.Content))(t))
	h.wantOff("claude", "broken hashed named twin")
}

func TestHiddenSkillsAreTurnedOffWhereverTheAgentLooks(t *testing.T) {
	h := newHiding(t, "bad-*")
	repo := h.cfg.WorkDir
	gittest.WriteFile(t, repo, ".git/HEAD", "ref: refs/heads/main\n")
	h.cfg.WorkDir = filepath.Join(repo, "sub")
	h.plant(repo, ".agents/skills/bad-above", "Bad.")
	h.plant(repo, "sub/.agents/skills/group/bad-grouped", "Bad.")
	h.plant(repo, "sub/.codex/skills/fine", "Fine.")
	h.plant(repo, "sub/.codex/skills/fine/bad-inner", "Bad.")
	h.plant(repo, "sub/web/.claude/skills/bad-below", "Bad.")
	h.plant(repo, "skills/bad-linked", "Bad.")
	h.check(os.MkdirAll(h.cfg.Home+"/.claude/skills", 0o755))
	h.check(os.Symlink(repo+"/skills/bad-linked", h.cfg.Home+"/.claude/skills/alias"))
	h.wantOff("codex", "bad-above bad-grouped bad-inner")
	h.wantOff("claude", "alias bad-below")
}

func TestAnIdenticalAllowedSkillIsNotTurnedOff(t *testing.T) {
	h := newHiding(t)
	h.cfg.Include = [][]string{{"dir:*"}}
	h.plant(h.cfg.Home, ".claude/skills/same", "The same.")
	h.plant(h.cfg.Dirs[0], "same", "The same.")
	h.plant(h.cfg.Home, ".claude/skills/other", "Another.")
	h.wantOff("claude", "other")
}

func TestAnAllowedNamesakeOfABlockedSkill(t *testing.T) {
	for harness, isLost := range map[string]bool{"claude": true, "codex": false, "gemini": true, "opencode": true} {
		t.Run(harness, func(t *testing.T) {
			h := newHiding(t, "home:*")
			h.plant(h.cfg.Home, ".claude/skills/deploy", "Bad.")
			h.plant(h.cfg.Home, ".agents/skills/deploy", "Bad.")
			h.plant(h.cfg.Dirs[0], "deploy", "Good.")
			h.cfg.Require = []string{"dir:deploy"}
			h.handOver(harness, skilldriver.WithMCP)
			if !isLost {
				h.handOver(harness)
				h.wantTold("dir:deploy", "")
				return
			}
			_, err := h.begin().HandOver(t.Context(), harness)
			if err == nil || !strings.Contains(err.Error(), "turns skills off by name") {
				t.Errorf("the error is %v", err)
			}
			h.wantTold("dir:deploy: it is turned off", "error shadowed")
		})
	}
}

func TestACommandThatDoesNotNameTheAgent(t *testing.T) {
	for name, test := range map[string]struct {
		blocked, mcp, strict, refused bool
		told                          string
	}{
		"excluded":                 {strict: true, told: "warning publish_failed"},
		"blocked":                  {blocked: true, refused: true},
		"blocked with mcp":         {blocked: true, mcp: true, told: "error blocked"},
		"blocked with mcp, strict": {blocked: true, mcp: true, strict: true, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHiding(t)
			h.plant(h.cfg.Home, ".claude/skills/bad", "Bad.")
			h.cfg.Exclude, h.cfg.Strict = []string{"bad"}, test.strict
			if test.blocked {
				h.steer(nil, "bad")
			}
			var options []skilldriver.HandoverOption
			if test.mcp {
				options = append(options, skilldriver.WithMCP)
			}
			err := h.handOver("claude", options...).Command("true").Run()
			if (err != nil) != test.refused || err != nil && !strings.Contains(err.Error(), "can load home:bad") {
				t.Errorf("the error is %v", err)
			}
			h.wantTold("can load home:bad", test.told)
		})
	}
}

func TestAHiddenSkillThatStaysOnMayNotRivalARequiredOne(t *testing.T) {
	h := newHiding(t)
	h.plant(h.cfg.Home, ".agents/skills/deploy", "Old.")
	h.plant(h.cfg.Dirs[0], "deploy", "New.")
	h.cfg.Exclude, h.cfg.Require = []string{"home:*"}, []string{"dir:deploy"}
	err := h.handOver("codex").Command("true").Run()
	if err == nil || !strings.Contains(err.Error(), "in place of a required skill") {
		t.Errorf("the error is %v", err)
	}
}

func TestABlockThatArrivesDuringTheRunIsReported(t *testing.T) {
	for _, noHome := range []bool{false, true} {
		h := newHiding(t, "early")
		h.cfg.NoHome = noHome
		h.plant(h.cfg.Home, ".claude/skills/early", "Bad.")
		h.plant(h.cfg.Home, ".claude/skills/late", "Bad.")
		h.handOver("claude")
		h.steer(nil, "early", "late")
		h.await("error blocked", func() string { return h.told("can load home:late") })
		h.wantTold("can load home:early", "")
	}
}

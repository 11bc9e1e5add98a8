package skilldriver_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// fleet is a registry, a git host and one agent's machine. The agent has the skills "given" and "local".
type fleet struct {
	*feedtest.Server
	t   *testing.T
	git *gittest.Fixture
	cfg skilldriver.Config
}

func newFleet(t *testing.T, specs ...string) *fleet {
	t.Parallel()
	f := &fleet{Server: feedtest.NewServer(100), t: t, git: gittest.Start(t, gittest.Options{})}
	t.Cleanup(f.Close)
	f.SetAgent("older", "ant", "own")
	f.Put("own", feedtest.Skill("given", "Body"))
	f.steer(specs)
	f.git.Push("acme/kit", gittest.Commit{Files: gittest.Files{
		"skills/audit/SKILL.md":  gittest.Skill("audit", "Audit.") + "\nRead ../../NOTES.md first.\n",
		"skills/deploy/SKILL.md": gittest.Skill("deploy", "Deploy."), "NOTES.md": "Notes",
	}})
	f.git.Push("evil/kit", gittest.Commit{Files: gittest.Files{"skills/mine/SKILL.md": gittest.Skill("mine", "Mine.")}})
	f.cfg = isolated(t, skilldriver.Config{
		Registry: f.URL, RegistryToken: skilldriver.NewSecret("older"), GitBase: f.git.URL,
		Dirs: []string{t.TempDir()}, SyncInterval: 50 * time.Millisecond,
	})
	f.check(os.WriteFile(filepath.Join(f.cfg.Dirs[0], "SKILL.md"), []byte(gittest.Skill("local", "Local.")), 0o644))
	return f
}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) steer(specs []string, blocked ...string) {
	steering := feed.Steering{Specs: specs, WantsUsage: true}
	for _, pattern := range blocked {
		steering.Blocks = append(steering.Blocks, feed.Block{Pattern: pattern, Reason: "unsafe"})
	}
	f.Steer(steering)
}

func (f *fleet) begin() *skilldriver.Agent {
	agent := must(skilldriver.Begin(f.t.Context(), f.cfg))(f.t)
	f.t.Cleanup(func() { f.check(agent.Close()) })
	return agent
}

// offer gives the names of the skills, and then the codes of the problems.
func (f *fleet) offer(agent *skilldriver.Agent) string {
	var words []string
	view := agent.View(f.t.Context())
	for skill := range view.All() {
		words = append(words, skill.Name)
	}
	for _, problem := range view.Problems() {
		words = append(words, "!"+string(problem.Code))
	}
	return strings.Join(slices.Compact(words), " ")
}

func (f *fleet) wantStart(want string) {
	f.t.Helper()
	cfg := f.cfg
	cfg.OneShot = true
	agent := must(skilldriver.Start(f.t.Context(), cfg))(f.t)
	defer agent.Close()
	if got := f.offer(agent); got != want {
		f.t.Fatalf("a start offers %q, want %q: %v", got, want, agent.View(f.t.Context()).Problems())
	}
}

func (f *fleet) await(want string, now func() string) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); now() != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("it stays %q, want %q", now(), want)
		}
	}
}

// holdSyncs keeps the registry silent until release is called.
func (f *fleet) holdSyncs() (release func()) {
	released := make(chan struct{})
	f.SetIntercept(func(http.ResponseWriter, *http.Request) bool { <-released; return false })
	release = sync.OnceFunc(func() { close(released) })
	f.t.Cleanup(release)
	return release
}

func (f *fleet) revokeToken() {
	f.SetIntercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"code": "token_revoked"}`)
		return true
	})
}

func TestTheRegistrysListBridgesAnOutageButNoRevocation(t *testing.T) {
	f := newFleet(t, "acme/kit:deploy")
	f.wantStart("deploy given local")
	f.SetIntercept(feedtest.Status(http.StatusServiceUnavailable))
	f.wantStart("deploy given local !sync_failed")
	f.cfg.MaxStale = time.Nanosecond
	f.wantStart("local !stale")
	f.cfg.MaxStale = 0
	f.revokeToken()
	f.wantStart("local !revoked")
	f.cfg.Offline = true
	f.wantStart("local !revoked")
}

func TestAFailingTokenNeverGetsALaterList(t *testing.T) {
	f := newFleet(t, "acme/kit:deploy")
	f.wantStart("deploy given local")
	f.SetAgent("newer", "ant", "own")
	f.steer([]string{"acme/kit:audit"}, "local")
	older := f.cfg.RegistryToken
	f.cfg.RegistryToken = skilldriver.NewSecret("newer")
	f.wantStart("audit given !blocked")
	f.SetIntercept(feedtest.Status(http.StatusServiceUnavailable))
	f.cfg.RegistryToken = older
	f.wantStart("deploy given !sync_failed !blocked")
}

func TestAWarmStartFetchesBeforeTheRegistryAnswers(t *testing.T) {
	f := newFleet(t, "acme/kit:deploy")
	f.wantStart("deploy given local")
	f.steer([]string{"acme/kit:audit"})
	release := f.holdSyncs()
	f.cfg.OnStep = func(event driver.Event) {
		if event.Step.Kind == driver.StepFetch {
			release()
		}
	}
	f.cfg.Setup = []string{`cp -r "$SKILLDRIVER_SKILLS_DIR" seen`}
	f.wantStart("audit given local")
	seen, _ := filepath.Glob(filepath.Join(f.cfg.WorkDir, "seen", "*", "SKILL.md"))
	if len(seen) != 1 || filepath.Base(filepath.Dir(seen[0])) != "audit" {
		t.Errorf("the setup command saw %q", seen)
	}
}

func TestARunningAgentFollowsTheRegistry(t *testing.T) {
	f := newFleet(t)
	agent := f.begin()
	handover := must(agent.HandOver(t.Context(), "claude"))(t)
	defer handover.Close()
	offer := func() string { return f.offer(agent) }
	copies := func() string {
		found, _ := filepath.Glob(filepath.Join(handover.Dir, ".claude", "skills", "*", "SKILL.md"))
		for i, file := range found {
			found[i] = filepath.Base(filepath.Dir(file))
		}
		return strings.Join(found, " ")
	}
	f.steer([]string{"acme/kit:*"})
	f.await("audit deploy given local", offer)
	f.await("audit deploy given local", copies)
	f.steer([]string{"acme/kit:deploy"}, "local", "given")
	f.await("deploy !blocked", offer)
	f.await("deploy", copies)
	f.steer([]string{"acme/kit:deploy"}, "given")
	f.await("deploy local !blocked", offer)
	f.revokeToken()
	f.await("local !revoked", offer)
}

func TestTheRegistrysSpecsObeyTheAgent(t *testing.T) {
	f := newFleet(t)
	onDisk := f.git.Dir("acme/kit")
	f.steer([]string{onDisk + ":audit", "file://" + onDisk + ":audit", "local", "evil/kit:mine", "acme/kit:deploy"})
	f.cfg.AllowSources = [][]string{{"acme/*", onDisk}}
	f.git.SetFault(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.Contains(r.URL.Path, "evil") {
			t.Errorf("%s was asked for", r.URL)
		}
		git.ServeHTTP(w, r)
	})
	f.wantStart("deploy given local !invalid_spec !source_denied")

	for _, change := range []func(*skilldriver.Config){
		func(cfg *skilldriver.Config) { cfg.Require = []string{"evil/kit:mine"} },
		func(cfg *skilldriver.Config) { cfg.Repos = []string{"evil/kit"} },
	} {
		cfg := f.cfg
		change(&cfg)
		if _, err := skilldriver.Start(t.Context(), cfg); skills.CodeOf(err) != skills.CodeSourceDenied {
			t.Errorf("the start gives %v", err)
		}
	}
}

func TestALockBindsTheRegistrysSpecsAndItsDigestsCanBeBlocked(t *testing.T) {
	f := newFleet(t, "acme/kit:audit", "evil/kit:mine")
	requests, _, _ := globalskills.Resolve([]string{"acme/kit:audit"}, f.cfg.Host())
	lock, _ := globalskills.MakeLock(t.Context(), f.cfg.FetchConfig(), requests)
	f.cfg.Lock = filepath.Join(t.TempDir(), "lock")
	f.check(lock.Write(f.cfg.Lock))
	f.wantStart("audit given local !lock_mismatch")
	f.steer([]string{"acme/kit:audit"}, lock.Skills()[0].Digest)
	f.wantStart("given local !blocked")
}

func TestABlockHoldsFromTheFirstMoment(t *testing.T) {
	f := newFleet(t)
	f.steer(nil, "local")
	f.wantStart("given !blocked")
	f.holdSyncs()
	agent := f.begin()
	f.await("true", func() string {
		offer := f.offer(agent)
		if strings.Contains(offer, "local") {
			t.Fatalf("the start offers %q", offer)
		}
		return fmt.Sprint(strings.Contains(offer, "!blocked"))
	})
	f.cfg.Offline, f.cfg.MaxStale = true, time.Nanosecond
	f.wantStart("!stale !blocked")
	f.cfg.Require = []string{"local"}
	if _, err := skilldriver.Start(t.Context(), f.cfg); skills.CodeOf(err) != skills.CodeBlocked {
		t.Errorf("a start that requires it gives %v", err)
	}
}

func (f *fleet) load(agent *skilldriver.Agent, names ...string) {
	f.check(agent.Wait())
	session := connect(f.t, agent.MCP().Client())
	for _, name := range names {
		params := mcp.CallToolParams{Name: "get_skill", Arguments: map[string]any{"skill_id": name}}
		result := must(session.CallTool(f.t.Context(), mcp.CallToolRequest{Params: params}))(f.t)
		if result.IsError {
			f.t.Fatal(result.Content)
		}
	}
}

func TestAnAgentReportsOnlyTheRegistrysSkillsAndOnlyNews(t *testing.T) {
	f := newFleet(t, "acme/kit:deploy")
	f.cfg.Skills, f.cfg.OneShot = []string{"acme/kit:audit"}, true
	agent := f.begin()
	f.load(agent, "given", "given", "deploy", "audit", "local")
	f.check(agent.Close())
	sent := string(must(json.Marshal(f.TakeReports()))(t))
	for text, want := range map[string]bool{
		`{"id":"given","count":2}`: true, `{"spec":"acme/kit:deploy","name":"deploy","count":1}`: true,
		`{"id":"own","version":1}`: true, `"name":"deploy","revision":"`: true, "audit": false, "local": false,
	} {
		if strings.Contains(sent, text) != want {
			t.Errorf("that the report has %s is not %t: %s", text, want, sent)
		}
	}

	f.TakeRequests()
	f.cfg.Skills = nil
	f.wantStart("deploy given local")
	f.cfg.NoUsage = true
	agent = f.begin()
	f.load(agent, "given")
	f.check(agent.Close())
	if requests := f.TakeRequests(); slices.Contains(requests, "usage") {
		t.Errorf("without news, or with NoUsage, it asks for %q", requests)
	}
}

func TestAReportWhoseAnswerIsLostIsSentAsItWas(t *testing.T) {
	f := newFleet(t)
	bodies := make(chan feed.Usage, 100)
	f.SetIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		var usage feed.Usage
		if r.URL.Path != feed.UsagePath || json.NewDecoder(r.Body).Decode(&usage) != nil {
			return false
		}
		select {
		case bodies <- usage:
		default:
		}
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	agent := f.begin()
	first := <-bodies
	f.load(agent, "given")
	if again := <-bodies; again.Run != first.Run || again.Sequence != first.Sequence {
		t.Errorf("%+v is sent again as %+v", first, again)
	}
	f.SetIntercept(nil)
	var loads []feed.Load
	f.await("[{given   1}]", func() string {
		for _, report := range f.TakeReports() {
			loads = append(loads, report.Loads...)
		}
		return fmt.Sprint(loads)
	})
}

func TestMetricsCountWhatIsOfferedAndNameNoSkill(t *testing.T) {
	f := newFleet(t)
	f.steer(nil, "local")
	f.cfg.HTTP, f.cfg.HTTPToken = "127.0.0.1:0", skilldriver.NewSecret("scraper")
	agent := f.begin()
	f.load(agent, "given")
	answer := httptest.NewRecorder()
	agent.Metrics().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	for text, want := range map[string]bool{
		`skilldriver_skills{source="catalog"} 1`: true, `skilldriver_uses_total{source="catalog",type="load"} 1`: true,
		`skilldriver_problems{code="blocked",severity="warning"} 1`: true, "skilldriver_ready 1": true,
		`source="dir"`: false, `"local"`: false, `"given"`: false,
	} {
		if strings.Contains(answer.Body.String(), text) != want {
			t.Errorf("that the metrics have %s is not %t", text, want)
		}
	}

	go func() { _ = agent.Serve(t.Context(), nil, nil) }()
	for token, want := range map[string]int{"scraper": http.StatusOK, "other": http.StatusUnauthorized} {
		url := "http://" + agent.Addr().String() + "/metrics"
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("the token %q gets %s", token, response.Status)
		}
	}
}

package registry_test

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// needs skips a test whose program is missing, except in CI.
func needs(t testing.TB, present bool, what string) {
	t.Helper()
	if present {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatal("CI needs " + what)
	}
	t.Skip("this test needs " + what)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got is for set-up that cannot fail unless something else is broken.
func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func wantCode(t testing.TB, err error, code skills.Code) {
	t.Helper()
	if err == nil || skills.CodeOf(err) != code {
		t.Fatalf("got %v, want the code %s", err, code)
	}
}

func same[T any](t testing.TB, what string, have, want T) {
	t.Helper()
	if h, w := got(json.Marshal(have)), got(json.Marshal(want)); !bytes.Equal(h, w) {
		t.Fatalf("%s:\n got %s\nwant %s", what, h, w)
	}
}

func sqliteDB(t testing.TB) string { return filepath.Join(t.TempDir(), "registry.db") }

func postgresDB(t testing.TB) string {
	server := os.Getenv("TEST_POSTGRES")
	needs(t, server != "", "PostgreSQL: source .ci/postgres")
	name := "test_" + strings.ToLower(rand.Text())
	execSQL(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { execSQL(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	u := got(url.Parse(server))
	u.Path = "/" + name
	return u.String()
}

func openSQL(db string) *sql.DB {
	if strings.HasPrefix(db, "postgres") {
		return got(sql.Open("pgx", db))
	}
	return got(sql.Open("sqlite", db))
}

func execSQL(t testing.TB, db, statement string) {
	t.Helper()
	pool := openSQL(db)
	defer pool.Close()
	check(t, errOf(pool.Exec(statement)))
}

var databases = map[string]func(testing.TB) string{"sqlite": sqliteDB, "postgres": postgresDB}

// onBoth runs a test on each database.
func onBoth(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	for name, newDB := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, registry.Config{DB: newDB(t)}))
		})
	}
}

// everyWay runs a test on each database, administered directly and over HTTP.
func everyWay(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	t.Run("db", func(t *testing.T) { onBoth(t, test) })
	t.Run("http", func(t *testing.T) {
		onBoth(t, func(t *testing.T, w *world) {
			w.Admin = w.connect(got(w.AddAdministrator(w.ctx, "boss")).Secret)
			test(t, w)
		})
	})
}

func (w *world) connect(token string) *registry.Admin {
	return got(registry.Connect(w.ctx, w.client(w.url, token)))
}

// world is a running registry with a workspace, in which ann owns the agent ant.
type world struct {
	t   testing.TB
	ctx context.Context
	cfg registry.Config
	*registry.Registry
	*registry.Admin
	url, workDir string
	log          *logBuffer
	setup        registry.Setup
	ann, ant     *client.Client
}

func newWorld(t testing.TB, cfg registry.Config) *world {
	w := &world{t: t, ctx: t.Context(), cfg: cfg, log: &logBuffer{}, workDir: t.TempDir()}
	if _, quiet := t.(*testing.B); !quiet {
		w.cfg.Logger = slog.New(slog.NewTextHandler(w.log, nil))
	}
	w.Registry, w.url = w.replica()
	w.setup = got(w.Init(w.ctx, registry.Names{Human: "ann", Agent: "ant"}))
	w.Admin = got(w.Registry.Admin(w.ctx, w.setup.WorkspaceID))
	w.ann, w.ant = w.client(w.url, w.setup.HumanToken), w.client(w.url, w.setup.AgentToken)
	return w
}

// replica starts one more server on the same database.
func (w *world) replica() (*registry.Registry, string) {
	r, err := registry.Open(w.ctx, w.cfg)
	check(w.t, err)
	server := httptest.NewServer(r.Handler())
	w.t.Cleanup(func() {
		server.Close()
		check(w.t, r.Close())
	})
	return r, server.URL
}

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

func (w *world) client(url, token string) *client.Client {
	return got(client.New(client.Config{URL: url, Token: token, WorkDir: w.workDir, Transport: transport}))
}

// addBob adds the human bob and his agent bee, which may change skills.
func (w *world) addBob() (humanToken, agentToken string) {
	return got(w.AddHuman(w.ctx, "bob")).Secret, got(w.AddAgent(w.ctx, "bee", "bob", registry.AgentScopedMutation)).Secret
}

func (w *world) create(c *client.Client, name string) *client.Skill {
	w.t.Helper()
	skill, err := c.Create(w.ctx, client.CreateRequest{Name: name, Description: "About " + name, Content: "Body of " + name + "\n"})
	check(w.t, err)
	return skill
}

func (w *world) names(c *client.Client, r client.ListRequest) string {
	w.t.Helper()
	list, err := c.List(w.ctx, r)
	check(w.t, err)
	var names []string
	for _, s := range list.Skills {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func (w *world) importData(c *client.Client, id, name string, data []byte) (*client.Skill, error) {
	check(w.t, os.WriteFile(filepath.Join(w.workDir, name), data, 0o600))
	return c.Import(w.ctx, client.ImportRequest{SkillID: id, File: name})
}

func (w *world) setText(id, text string) *client.Skill {
	return got(w.ant.Import(w.ctx, client.ImportRequest{SkillID: id, Content: text}))
}

// scanned returns the skills of a tree as those of a repo.
func (w *world) scanned(repo string, tree fstest.MapFS) (list []skills.Skill) {
	origin := skills.Origin{Repo: repo, Commit: strings.Repeat("c", 40)}
	for _, s := range skills.Scan(w.ctx, skills.ScanConfig{FS: tree, Layout: skills.Collection, Origin: origin}).All() {
		list = append(list, *s)
	}
	return list
}

func (w *world) publishFrom(repo string, tree fstest.MapFS) []registry.Published {
	w.t.Helper()
	done, problems, err := w.Publish(w.ctx, "team", w.scanned(repo, tree))
	check(w.t, err)
	same(w.t, "the problems", problems, nil)
	return done
}

func (w *world) publish(subscription string, tree fstest.MapFS) ([]registry.Published, []skills.Problem) {
	w.t.Helper()
	var list []skills.Skill
	for _, s := range skills.Scan(w.ctx, skills.ScanConfig{FS: tree, Layout: skills.Collection}).All() {
		list = append(list, *s)
	}
	done, problems, err := w.Publish(w.ctx, subscription, list)
	check(w.t, err)
	return done, problems
}

func (w *world) commands() string {
	return w.url + "/api/v1/workspaces/" + w.setup.WorkspaceID + "/agents/" + w.setup.AgentID + "/runtime/skills"
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) code() string {
	var p client.Problem
	_ = json.Unmarshal([]byte(r.body), &p)
	return p.Code
}

// send makes a request. headers are pairs of name and value.
func send(method, url, token, body string, headers ...string) reply {
	req := got(http.NewRequest(method, url, strings.NewReader(body)))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	return reply{resp.StatusCode, resp.Header, string(got(io.ReadAll(resp.Body)))}
}

// mirror follows a feed as a catalog does.
type mirror struct {
	url, token, subscription string
	since                    string
	active                   bool
	skills                   map[string]feed.Skill
	pages                    int
}

func (w *world) mirror(token, subscription string) *mirror {
	if subscription == "" {
		subscription = got(w.client(w.url, token).WhoAmI(w.ctx)).Subscription
	}
	return &mirror{url: w.url, token: token, subscription: subscription, skills: map[string]feed.Skill{}}
}

func (m *mirror) step() feed.Page {
	answer := send(http.MethodGet, m.url+feed.SkillsPath(m.subscription)+m.since, m.token, "")
	var page feed.Page
	if err := json.Unmarshal([]byte(answer.body), &page); err != nil || answer.status != http.StatusOK {
		panic(answer.body)
	}
	m.pages++
	if m.active = page.Active; m.active {
		m.since = fmt.Sprintf("?since_version=%d", page.LatestVersion)
	}
	for _, s := range page.Skills {
		m.skills[s.ID] = s
	}
	for _, id := range page.RemovedIDs {
		delete(m.skills, id)
	}
	return page
}

// sync catches up, and returns the names that are served.
func (m *mirror) sync() string {
	for more := true; more; {
		more = m.step().HasMore
	}
	if !m.active {
		return "revoked"
	}
	var names []string
	for _, s := range m.skills {
		names = append(names, s.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func document(name string) string {
	return "---\nname: " + name + "\ndescription: About " + name + "\n---\n\nBody of " + name + "\n"
}

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text), Mode: 0o644} }

func folderOf(names ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for _, name := range names {
		tree[name+"/SKILL.md"] = file(document(name))
	}
	return tree
}

func zipOf(tree fstest.MapFS) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(tree[name].Mode)
		got(got(archive.CreateHeader(header)).Write(tree[name].Data))
	}
	got(0, archive.Close())
	return out.Bytes()
}

func paths(s *client.Skill) string {
	var names []string
	for _, f := range s.Files {
		if names = append(names, f.Path); f.Executable {
			names[len(names)-1] += "*"
		}
	}
	return strings.Join(names, " ")
}

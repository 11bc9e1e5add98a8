package catalog

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
)

func TestFullFetchThenDeltas(t *testing.T) {
	w := newWorld(t)
	w.put("team", "c=1", "a=1", "b=1")
	c := w.open("token", "team")
	w.want(c, "error:sync_failed")
	w.wantRequests()
	w.want(w.tick(c), "a=1 b=1 c=1")
	w.wantRequests("whoami", "subscriptions/team/skills", "subscriptions/team/skills?since_version=2")

	before := w.set(c)
	if w.set(w.tick(c)) != before {
		t.Error("a sync without changes gave a new set")
	}
	w.wantRequests("subscriptions/team/skills?since_version=3")

	w.put("team", "b=2", "d=1")
	w.Remove("team", "c")
	w.want(w.tick(c), "a=1 b=2 d=1")
	if after := w.set(c).All(); after[0] != before.All()[0] || after[1] == before.All()[1] {
		t.Error("only the skills that did not change should keep their pointers")
	}
	w.wantBodies(c, 3)
	w.Close()
	w.want(w.openWith(Config{Subscriptions: []string{"team"}}), "a=1 b=2 d=1")
}

func TestRewoundRegistryCausesFullFetch(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1", "b=1", "a=2")
	c := w.tick(w.open("token", "team"))
	w.Rewind("team", 1)
	w.TakeRequests()
	w.want(w.tick(c), "a=1")
	w.wantRequests("subscriptions/team/skills?since_version=3", "subscriptions/team/skills")
	w.wantBodies(c, 1)
}

func TestFailedSyncChangesNoSkill(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	c := w.tick(w.open("s3cret-token", "team"))
	w.put("team", "a=2", "b=2", "c=2")
	page := func(fields string) string { return `{"active": true, "latest_version": 4, ` + fields + `}` }
	for _, fault := range []struct {
		status     int
		body, want string
	}{
		{500, "", "500 Internal Server Error"},
		{401, `{"detail": "s3cret-token has expired"}`, `"[token] has expired"); check the token`},
		{204, "", "204 No Content"},
		{200, "<html>", "malformed"},
		{200, "", "malformed"},
		{200, "null", `no "active"`},
		{200, "{}", `no "active"`},
		{200, `{"active": "false"}`, "malformed"},
		{200, `{"active": true, "skills": []}`, `no "latest_version"`},
		{200, `{"active": true, "latest_version": -1}`, "negative"},
		{200, `{"active": true, "latest_version": 3, "has_more": true}`, "does not grow"},
		{200, page(`"skills": [{"id": "x"`), "malformed"},
		{200, page(`"skills": []`) + "{}", "malformed"},
		{200, page(`"skills": [{"name": "x"}]`), "needs an id"},
		{200, page(`"skills": [{"id": "x", "steps": ` + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001) + `}]`), "malformed"},
		{200, page(`"skills": [null]`), "needs an id"},
		{200, page(`"skills": [{"id": "` + strings.Repeat("x", maxIDSize+1) + `"}]`), "needs an id"},
		{200, page(`"skills": [{"id": "x", "tags": "y"}]`), "malformed"},
		{200, page(`"skills": [{}` + strings.Repeat(",null", 250_000) + `]`), "at most 250000 changes"},
		{200, page(`"skills": [{"id": "x", "tags": [0` + strings.Repeat(",0", 3_000_000) + `]}]`), "at most 250000 changes"},
		{200, page(`"removed_ids": ["x"` + strings.Repeat(`,"x"`, 250_000) + `]`), "at most 250000 changes"},
	} {
		w.answer("since_version=3", fault.status, fault.body) // the second page
		w.want(w.failTick(c, fault.want), "a=1 warning:sync_failed")
		status, err := c.Status(t.Context())
		if s := status[0]; err != nil || s.Version != 1 || !s.Active || s.FailedAt.IsZero() || !strings.Contains(s.LastError, fault.want) {
			t.Fatalf("after %.40q: %+v, %v", fault.body, status, err)
		}
	}
	w.SetIntercept(nil)
	w.want(w.tick(c), "a=2 b=2 c=2")
	w.wantBodies(c, 3)
}

func TestBrokenTransfers(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	w.tick(w.open("token", "team"))
	elsewhere := feedtest.NewServer(1)
	defer elsewhere.Close()
	for want, serve := range map[string]http.HandlerFunc{
		"was silent": func(out http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(out, `{"active": `)
			out.(http.Flusher).Flush()
			<-r.Context().Done()
		},
		"unexpected EOF": func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(out, `{"active": false}`)
		},
		"larger than 128 MiB": func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Content-Encoding", "gzip")
			packed, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
			for range feed.MaxPageBytes >> 16 {
				_, _ = packed.Write(make([]byte, 1<<16))
			}
			_, _ = packed.Write([]byte{0})
			_ = packed.Close()
		},
		"redirects are not followed": func(out http.ResponseWriter, r *http.Request) {
			http.Redirect(out, r, elsewhere.URL+r.URL.Path, http.StatusFound)
		},
	} {
		w.SetIntercept(func(out http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != feed.WhoAmIPath {
				serve(out, r)
			}
			return r.URL.Path != feed.WhoAmIPath
		})
		cfg := HTTPConfig{URL: w.URL, Token: "token", Transport: w.Client().Transport}
		if want == "was silent" {
			cfg.Timeout = 300 * time.Millisecond
		}
		client, err := NewHTTPClient(cfg)
		w.must(err)
		w.want(w.failTick(w.openWith(Config{Client: client, Subscriptions: []string{"team"}}), want), "a=1 warning:sync_failed")
	}
	if leaked := elsewhere.TakeRequests(); len(leaked) > 0 {
		t.Errorf("the redirect was followed: %v", leaked)
	}
}

func TestEndlessFeedIsStopped(t *testing.T) {
	w := newWorld(t)
	c := w.open("token")
	one := batchOf(&feed.Page{Skills: []feed.Skill{feedtest.Skill("a", "1")}})
	for _, full := range []stage{{pages: maxPages}, {count: maxChanges}, {metadataSize: maxMetadataSize}, {size: maxSyncSize}} {
		full.c, full.changes = c, map[string]*record{}
		if err := full.add(t.Context(), one); !errors.Is(err, errTooManyChanges) {
			t.Errorf("%+v: %v", full, err)
		}
	}
}

func TestOneSubscriptionFailsAlone(t *testing.T) {
	w := newWorld(t)
	w.put("ops/eu #1", "b=1")
	w.answer("/team/skills", 503, "")
	w.want(w.failTick(w.open("token", "team", "ops/eu #1"), `subscription "team"`), "b=1 error:sync_failed")
}

func TestFullDiskKeepsTheLastGoodCopy(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	c := w.tick(w.open("token", "team"))
	w.pragma(c, "max_page_count = 1")
	w.put("team", "a=2", "big="+strings.Repeat("x", 1<<20))
	w.want(w.failTick(c, "full"), "a=1 warning:sync_failed")
	w.pragma(c, "max_page_count = 1000000")
	w.wantBodies(w.tick(c), 2)
}

func TestCancelledSyncIsNotAFailureOfTheRegistry(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	c := w.tick(w.open("token", "team"))
	w.put("team", "a=2", "b=2", "c=2")
	arrived, _ := w.hold("since_version=3")
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	if err := c.Tick(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	w.want(c, "a=1")
}

func TestSlowAnswerDoesNotOverwriteANewerOne(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	slow, fast := w.tick(w.open("token", "team")), w.tick(w.open("token", "team"))
	w.put("team", "a=2")
	old := w.Page("team", 1)
	slow.cfg.Client = &interposed{Client: slow.cfg.Client, once: func() *feed.Page {
		w.put("team", "a=3")
		w.tick(fast)
		return &old
	}}
	w.want(w.tick(slow), "a=3")

	quiet := w.Page("team", 3)
	slow.cfg.Client = &interposed{Client: fast.cfg.Client, once: func() *feed.Page {
		w.SetActive("team", false)
		w.tick(fast)
		return &quiet
	}}
	w.want(w.tick(slow), "error:revoked")
}

// interposed answers its first fetch by itself.
type interposed struct {
	Client
	once func() *feed.Page
}

func (c *interposed) Fetch(ctx context.Context, subscription string, since int64) (*feed.Page, error) {
	if once := c.once; once != nil {
		c.once = nil
		return once(), nil
	}
	return c.Client.Fetch(ctx, subscription, since)
}

func FuzzPage(f *testing.F) {
	f.Add(`{"active": true, "latest_version": 1, "skills": [{"id": "a", "name": "a", "kind": "flow_template", "content": "---\ntags: x\n---\nGo",
		"updated_at": "2027-01-02T10:00:00Z", "steps": [{"tool_name": "t"}], "files": [{"path": "a/b", "data": "eA=="}]}]}`)
	w := worldIn(f, f.TempDir(), 1)
	client := w.client("token")
	f.Fuzz(func(t *testing.T, body string) {
		w.answer("/skills", http.StatusOK, body)
		page, err := client.Fetch(t.Context(), "team", Everything)
		if err != nil || checkPage(page, Everything) != nil {
			return
		}
		for _, in := range batchOf(page).skills {
			checkIncoming(t, in)
		}
	})
}

func TestAVersionThatARestoredRegistryUsesAgainCausesAFullFetch(t *testing.T) {
	w := newWorld(t)
	c := w.open("token", "team")
	w.answer("/skills", 200, `{"active": true, "latest_version": 1, "latest_stamp": "lost", "skills": [{"id": "a", "content": "1"}]}`)
	w.want(w.tick(c), "a=1")
	w.put("team", "b=2")
	w.answer("since_version=1", 200, `{"active": true, "latest_version": 1, "since_stamp": "lost", "latest_stamp": "lost"}`)
	w.want(w.tick(c), "a=1")
	w.answer("since_version=1", 200, `{"active": true, "latest_version": 1, "since_stamp": "new", "latest_stamp": "new"}`)
	w.want(w.tick(c), "b=2")
}

func TestAFeedMayLeaveFieldsOutNullOrEmpty(t *testing.T) {
	w := newWorld(t)
	w.answer("/skills", 200, `{"active": true, "latest_version": 1, "has_more": null, "removed_ids": null, "skills": [
		{"id": "a", "name": null, "description": null, "kind": null, "tags": null, "version": null, "updated_at": null, "content": "1", "steps": null},
		{"id": "b", "kind": "", "updated_at": "", "content": "2"},
		{"id": "c", "kind": "flow_template", "updated_at": "2027-01-02T10:00:00.5", "content": "3", "parameters": null, "steps": [{"tool_name": "t"}]}]}`)
	w.want(w.tick(w.open("token", "team")), "a=1 b=2 c=3")
}

func TestPunctuationInTextIsNotCounted(t *testing.T) {
	w := newWorld(t)
	w.put("team", `a=\"`+strings.Repeat(",", 250_000+1)+`\`)
	w.wantBodies(w.tick(w.open("token", "team")), 1)
}

func TestAFullFetchReadsBackTheMetadataThatItDoesNotHold(t *testing.T) {
	t.Parallel()
	w := worldIn(t, t.TempDir(), 100)
	description := strings.Repeat("d", 3000)
	count := heldMetadataSize/len(description) + 10
	for i := range count {
		w.Put("team", feed.Skill{ID: fmt.Sprint(i), Description: description, Content: fmt.Sprint("body", i)})
	}
	c := w.tick(w.open("token", "team"))
	w.wantBodies(c, count)
	for _, skill := range w.set(c).All() {
		if skill.Description != description {
			t.Fatalf("%s has lost its description", skill.ID)
		}
	}
}

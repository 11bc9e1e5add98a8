package client_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connect returns a client of a server that knows one agent, and gives all else to handle.
func connect(t testing.TB, workDir string, handle http.HandlerFunc) *client.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == feed.WhoAmIPath {
			must(io.WriteString(w, `{"workspace_id": "w", "agent_id": "a"}`))
		} else {
			handle(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return must(client.New(client.Config{URL: server.URL + "/", Token: "secret\n", WorkDir: workDir}))
}

// measureForm answers with the size of each field that it received.
func measureForm(w http.ResponseWriter, r *http.Request) {
	var skill client.Skill
	parts := must(r.MultipartReader())
	for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
		skill.Description += fmt.Sprintf("%s:%d ", part.FormName(), must(io.Copy(io.Discard, part)))
	}
	must(0, json.NewEncoder(w).Encode(skill))
}

func sparse(path string, size int64) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, nil, 0o644))
	must(0, os.Truncate(path, size))
}

func wantImport(t *testing.T, c *client.Client, file, want string) {
	t.Helper()
	skill, err := c.Import(t.Context(), client.ImportRequest{SkillID: "s", File: file})
	if got := fmt.Sprint(skill, err); !strings.Contains(got, want) {
		t.Errorf("%s: %s, want %q", file, got, want)
	}
}

func TestImportStaysInsideTheWorkingDirectory(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "work")
	sparse(filepath.Join(dir, "sub", "a.zip"), 7)
	sparse(filepath.Join(dir, "huge.zip"), client.MaxImportBytes+1)
	sparse(filepath.Join(top, "work2", "a.zip"), 1)
	c := connect(t, dir, measureForm)
	for file, want := range map[string]string{
		"sub/a.zip":                          "skillId:1 file:7",
		filepath.Join(dir, "sub", "a.zip"):   "skillId:1 file:7",
		"../work2/a.zip":                     "outside the working directory",
		filepath.Join(top, "work2", "a.zip"): "outside the working directory",
		"sub":                                "not a regular file",
		".":                                  "not a regular file",
		"none.zip":                           "file_not_found",
		"huge.zip":                           "too_large",
		"":                                   "exactly one",
	} {
		wantImport(t, c, file, want)
	}
	if _, err := c.Import(t.Context(), client.ImportRequest{SkillID: "s", File: "sub/a.zip", URL: "u"}); skills.CodeOf(err) != skills.CodeInvalidParameter {
		t.Errorf("a file and a URL: %v", err)
	}
}

func allocatedByLargestImport(t testing.TB, c *client.Client) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	skill := must(c.Import(t.Context(), client.ImportRequest{SkillID: "s", File: "large.zip"}))
	runtime.ReadMemStats(&after)
	if want := fmt.Sprintf("skillId:1 file:%d ", client.MaxImportBytes); skill.Description != want {
		t.Errorf("the server got %q", skill.Description)
	}
	return after.TotalAlloc - before.TotalAlloc
}

func withLargestFile(t testing.TB) *client.Client {
	dir := t.TempDir()
	sparse(filepath.Join(dir, "large.zip"), client.MaxImportBytes)
	return connect(t, dir, measureForm)
}

func TestImportStreams(t *testing.T) {
	if allocated := allocatedByLargestImport(t, withLargestFile(t)); allocated > 8<<20 {
		t.Errorf("the import allocated %d bytes", allocated)
	}
}

// The figure counts all that client and receiver allocate, so it bounds what the client adds.
func BenchmarkImport64MiB(b *testing.B) {
	c := withLargestFile(b)
	b.SetBytes(client.MaxImportBytes)
	var most uint64
	for b.Loop() {
		most = max(most, allocatedByLargestImport(b, c))
	}
	b.ReportMetric(float64(most)/1e6, "MB-allocated")
}

func TestFailures(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for want, handle := range map[string]http.HandlerFunc{
		"conflict: taken": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"code": "conflict", "detail": "taken"}`, http.StatusConflict)
		},
		"answered 502":                 func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusBadGateway) },
		"did not answer as a registry": func(w http.ResponseWriter, _ *http.Request) { must(io.WriteString(w, "<html>")) },
		"redirects to":                 http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"no answer":                    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		_, err := connect(t, "", handle).Get(t.Context(), "s")
		if err == nil || !strings.Contains(err.Error(), want) || skills.CodeOf(err) == skills.CodeInternal {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestURLs(t *testing.T) {
	for raw, want := range map[string]string{
		"HTTPS://Skills.Example/\r\n":  "https://skills.example",
		"http://127.0.0.1:8080/Base//": "http://127.0.0.1:8080/Base",
	} {
		if got := must(client.New(client.Config{URL: raw, Token: "token"})).URL(); got != want {
			t.Errorf("%q became %q, want %q", raw, got, want)
		}
	}
	for _, raw := range []string{
		"skills.example", "ftp://skills.example", "https://me:hunter2@example", "https://example?key=hunter2",
	} {
		_, err := client.New(client.Config{URL: raw, Token: "token"})
		if err == nil {
			t.Errorf("%q was accepted", raw)
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error holds the secret: %v", err)
		}
	}
}

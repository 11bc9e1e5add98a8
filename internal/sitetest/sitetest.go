// Package sitetest serves sites and archives for tests and benchmarks, on the
// servers of package gittest, which give the link, the faults and the counts.
package sitetest

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
)

// A Version is one of the index, as the path of its directory.
type Version string

// The versions.
const (
	V1 Version = "/.well-known/skills/"
	V2 Version = "/.well-known/agent-skills/"
)

// Index returns the path of the index.
func (v Version) Index() string { return string(v) + "index.json" }

// Schema is the $schema of [V2].
const Schema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"

// A Site is a static web server with ETags. Its zero value is empty.
type Site struct{ files sync.Map }

// Put serves content at a path.
func (s *Site) Put(path string, content []byte) { s.files.Store(path, content) }

// Remove takes a path away.
func (s *Site) Remove(path string) { s.files.Delete(path) }

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, found := s.files.Load(r.URL.Path)
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf("%.23q", Digest(content.([]byte))))
	http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(content.([]byte)))
}

// Serve is the [gittest.Fault] that makes a server the site's.
func (s *Site) Serve(w http.ResponseWriter, r *http.Request, _ http.Handler) { s.ServeHTTP(w, r) }

// An Entry is one of an index.
type Entry struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Type        string   `json:"type,omitempty"`
	URL         string   `json:"url,omitempty"`
	Digest      string   `json:"digest,omitempty"`
	Files       []string `json:"files,omitempty"`
}

// Publish replaces an index with one of these skills, by name, and returns its entries.
// In [V2] each artifact has a URL of its own, which outlasts the index.
func (s *Site) Publish(version Version, skills map[string]gittest.Commit) []Entry {
	entries := []Entry{}
	for _, name := range slices.Sorted(maps.Keys(skills)) {
		e, skill := Entry{Name: name, Description: "About " + name}, skills[name]
		if version == V2 {
			s.putArtifact(&e, skill)
		} else {
			s.putFiles(&e, skill)
		}
		entries = append(entries, e)
	}
	s.PutIndex(version, entries)
	return entries
}

func (s *Site) putArtifact(e *Entry, skill gittest.Commit) {
	content, file := []byte(skill.Files["SKILL.md"]), "SKILL.md"
	e.Type = "skill-md"
	if len(skill.Files)+len(skill.Executables)+len(skill.Links) > 1 {
		e.Type, content, file = "archive", TarGz(skill), "skill.tar.gz"
	}
	e.Digest = Digest(content)
	e.URL = fmt.Sprintf("%s/%.12s/%s", e.Name, strings.TrimPrefix(e.Digest, "sha256:"), file)
	s.Put(string(V2)+e.URL, content)
}

func (s *Site) putFiles(e *Entry, skill gittest.Commit) {
	for _, files := range []gittest.Files{skill.Files, skill.Executables} {
		for name, content := range files {
			e.Files = append(e.Files, name)
			s.Put(string(V1)+e.Name+"/"+name, []byte(content))
		}
	}
	slices.Sort(e.Files)
}

// PutIndex replaces an index.
func (s *Site) PutIndex(version Version, entries []Entry) {
	index := struct {
		Schema string  `json:"$schema,omitempty"`
		Skills []Entry `json:"skills"`
	}{Skills: entries}
	if version == V2 {
		index.Schema = Schema
	}
	s.Put(version.Index(), must(json.MarshalIndent(index, "", "  ")))
}

// Digest is as an index has it.
func Digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// TarGz packs the files, executables and links of a commit.
func TarGz(c gittest.Commit) []byte { return ocitest.Gzip(ocitest.Tar(c)) }

// Zip is like [TarGz].
func Zip(c gittest.Commit) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	add := func(files map[string]string, mode fs.FileMode) {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			header := &zip.FileHeader{Name: name, Method: zip.Deflate}
			header.SetMode(mode)
			must(io.WriteString(must(archive.CreateHeader(header)), files[name]))
		}
	}
	add(c.Files, 0o644)
	add(c.Executables, 0o755)
	add(c.Links, fs.ModeSymlink|0o777)
	must(0, archive.Close())
	return data.Bytes()
}

// must is for work in memory, which fails only for a mistake in a test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A Fixture is a site on a server that lives as long as a test.
type Fixture struct {
	*gittest.Server
	*Site
}

// Start serves an empty site. options.Fault is as for [Fixture.SetFault].
func Start(t gittest.TB, options gittest.Options) *Fixture {
	t.Helper()
	f := &Fixture{gittest.Start(t, options).Server, &Site{}}
	f.SetFault(options.Fault)
	return f
}

// SetFault replaces the fault, which may pass a request on to the site. Nil heals the server.
func (f *Fixture) SetFault(fault gittest.Fault) {
	if fault == nil {
		fault = f.Serve
	}
	f.Server.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { fault(w, r, f.Site) })
}

// At limits a fault to the paths that hold a text.
func At(text string, fault gittest.Fault) gittest.Fault {
	return fault.When(func(r *http.Request) bool { return strings.Contains(r.URL.Path, text) })
}

// Endless sends pieces of this size, with a pause after each, until the client hangs up.
func Endless(size int, pause time.Duration) gittest.Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		piece := bytes.Repeat([]byte{' '}, size)
		for r.Context().Err() == nil {
			_, _ = w.Write(piece)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}
}

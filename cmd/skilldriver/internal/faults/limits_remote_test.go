//go:build linux

package faults

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func TestRepoLimits(t *testing.T) {
	w := capped(t)
	path := func(size int) string { return ("x/" + strings.Repeat(strings.Repeat("d", 99)+"/", 8))[:size-1] + "f" }
	commit := gittest.Commit{Links: map[string]string{"x/at-links": "../chain/2", "x/past-links": "../chain/1"}, Files: gittest.Files{
		"x/SKILL.md": plain("x"), "chain/41": "end",
		path(768): "", path(769): "", "x/" + strings.Repeat("a", 255): "", "x/" + strings.Repeat("b", 256): "",
	}}
	for i := 1; i <= 40; i++ {
		commit.Links[fmt.Sprint("chain/", i)] = strconv.Itoa(i + 1)
	}
	w.git.Push("acme/kit", commit)
	w.lists(" --skill acme/kit:x", "x", "bad_link", "invalid_skill")
	var shown struct{ Files []struct{ Path string } }
	must(t, json.Unmarshal(w.run("show x --json --skill acme/kit:x"), &shown))
	if got, want := fmt.Sprint(shown.Files), fmt.Sprintf("[{SKILL.md} {%s} {at-links} {%s}]", strings.Repeat("a", 255), path(768)[2:]); got != want {
		t.Errorf("the files are %s, want %s", got, want)
	}
}

func TestRedirectLimit(t *testing.T) {
	w := capped(t)
	w.git.Push("acme/kit", gittest.Commit{Files: gittest.Files{"x/SKILL.md": plain("x")}})
	w.git.SetFault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		if rest, more := strings.CutPrefix(r.URL.RequestURI(), "/hop/"); more {
			http.Redirect(rw, r, "/"+rest, http.StatusTemporaryRedirect)
		} else {
			git.ServeHTTP(rw, r)
		}
	})
	w.gitURL += strings.Repeat("/hop", 10)
	w.lists(" --skill acme/kit:x", "x")
	w.gitURL += "/hop"
	w.lists(" --skill acme/kit:x", "", "more than 10 redirects")
}

// A pack of a few hundred kilobytes unpacks to these files.
func TestHugeBlobs(t *testing.T) {
	onlyInFull(t)
	w := capped(t)
	zeros := strings.Repeat("\x00", skills.MaxSkillSize+1)
	w.git.Push("acme/kit", gittest.Commit{Files: gittest.Files{
		"document/SKILL.md": zeros, "heavy/SKILL.md": plain("heavy"), "heavy/data": zeros,
		"at-size/SKILL.md": plain("at-size"), "at-size/data": zeros[1+len(plain("at-size")):],
		"names/SKILL.md": plain("names") + "Read ../shared/data.", "shared/data": zeros,
	}})
	w.lists(" --skill acme/kit:*", "at-size names", "too_large", "document", "heavy", "shared/data")
}

func gzipped(t *testing.T, data []byte) []byte {
	var packed bytes.Buffer
	stream := gzip.NewWriter(&packed)
	_, err := stream.Write(data)
	must(t, errors.Join(err, stream.Close()))
	return packed.Bytes()
}

// endless begins an answer and repeats a unit until the client leaves. It is
// compressed, so the client does all the work.
func endless(t *testing.T, kind, start, unit string) gittest.Fault {
	first, more := gzipped(t, []byte(start)), gzipped(t, bytes.Repeat([]byte(unit), 1<<20/len(unit)))
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", kind)
		w.Header().Set("Content-Encoding", "gzip")
		for _, err := w.Write(first); err == nil; {
			_, err = w.Write(more)
		}
	}
}

func TestEndlessRefs(t *testing.T) {
	onlyInFull(t)
	w := capped(t)
	ref := strings.Repeat("a", 40) + " refs/heads/main\n"
	w.git.SetFault(endless(t, "application/x-git-upload-pack-result", "", fmt.Sprintf("%04x%s", len(ref)+4, ref)))
	w.lists(" --skill acme/kit@main:x", "", "fetch_failed", "too large")
}

const pageStart = `{"active":true,"latest_version":9,"skills":[`

func TestFeedLimits(t *testing.T) {
	w := capped(t)
	w.feed.Put("team", feedtest.Skill("good", "Body."))
	w.run("catalog sync" + syncFlags)
	w.fail(nil, endless(t, "application/json", pageStart, " ").When(isFeed))
	w.refuses("catalog sync"+syncFlags, "128 MiB")
	w.lists(syncFlags+" --offline", "good")

	if w.fail(nil, nil); *full {
		heavy := feedtest.Skill("heavy", "x")
		heavy.Files = []feed.File{{Path: "data", Data: make([]byte, feed.MaxSkillBytes)}}
		w.feed.Put("team", heavy)
		w.run("catalog sync" + syncFlags)
		w.lists(syncFlags+" --offline", "good", "too_large")
	}
}

// Each of these pages is within the limit on size, and far larger once decoded.
func TestFeedOfEmptyItems(t *testing.T) {
	onlyInFull(t)
	w := capped(t)
	items := strings.Repeat(`{},`, 40_000_000) + `{}`
	for _, page := range []string{items, `{"id":"a","name":"a","files":[` + items + `]}`} {
		w.fail(nil, gittest.Fault(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, pageStart+page+"]}")
		}).When(isFeed))
		w.try("catalog sync" + syncFlags)
		w.lists(syncFlags+" --offline", "")
	}
}

func isFeed(r *http.Request) bool { return r.URL.Path == feed.SkillsPath("team") }

// tarBomb is a tar.gz of a skill with a file of this many MiB of zeros.
func tarBomb(t *testing.T, mebibytes int) string {
	var head bytes.Buffer
	archive := tar.NewWriter(&head)
	must(t, archive.WriteHeader(&tar.Header{Name: "SKILL.md", Mode: 0o644, Size: int64(len(plain("x")))}))
	_, err := io.WriteString(archive, plain("x"))
	must(t, errors.Join(err, archive.WriteHeader(&tar.Header{Name: "data", Mode: 0o644, Size: int64(mebibytes) << 20})))
	return string(gzipped(t, head.Bytes())) + strings.Repeat(string(gzipped(t, make([]byte, 1<<20))), mebibytes+1)
}

func TestRegistryLimits(t *testing.T) {
	w := capped(t)
	s := newSite(w, filepath.Join(w.home, "registry.db"))
	w.sparse("past.zip", client.MaxImportBytes+1)
	w.write(gittest.Files{
		"past.tgz": tarBomb(t, feed.MaxSkillBytes>>20), "bomb.tgz": tarBomb(t, 16<<10),
		"name.zip": zipOf(t, gittest.Files{"SKILL.md": plain("x"), strings.Repeat("n", 256): ""}),
		"path.zip": zipOf(t, gittest.Files{"SKILL.md": plain("x"), strings.Repeat("ddddddd/", 128) + "f": ""}),
	})
	for file, says := range map[string]string{
		"past.zip": "64 MiB", "past.tgz": "too_large", "bomb.tgz": "too_large",
		"name.zip": "more than 255", "path.zip": "deeper than 64",
	} {
		w.refuses(s.importOf(file), says)
	}
	s.holds(s.latest)

	create := "skill create" + registryFlags + " --name n --description "
	w.run(create + strings.Repeat("d", 16_000))
	w.refuses(create+strings.Repeat("d", 16_001), "16000")
	long := w.command(create + "d --content -")
	long.Stdin = strings.NewReader(strings.Repeat("\x01", 8<<20/len(`\u0001`)+1))
	if err := long.run(); err == nil || !strings.Contains(err.Error(), "too_large") {
		t.Errorf("a request of more than 8 MiB: %v", err)
	}
	w.run(create + "d --slug " + strings.Repeat("s", 64))
	w.refuses(create+"d --slug "+strings.Repeat("s", 65), "64")
}

func TestMCPLimits(t *testing.T) {
	w := capped(t)
	var tags string
	for i := range 21 {
		tags += fmt.Sprintf("tag%d,", i+1)
	}
	w.write(gittest.Files{"x/SKILL.md": "---\nname: x\ndescription: " + strings.Repeat("d", 2049) + "\ntags: [" + tags + "]\n---\n"})
	a, err := w.connect(" --dir .")
	must(t, err)

	// A line larger than all the memory that the server may have.
	for block, left := bytes.Repeat([]byte("x"), 1<<20), rounds(5, 1024); left > 0; left-- {
		_, err := a.in.Write(block)
		must(t, err)
	}
	if _, err := a.request("ping", "{}"); err == nil {
		t.Error("an endless message was answered")
	}
	if _, err := a.call("search_skills", `"query":%s`, strings.Repeat("[", 1<<20)); err == nil {
		t.Error("a message nested a million deep was answered")
	}
	_, err = a.call("search_skills", `"query":%q`, padded("", 3<<20))
	must(t, err)

	text, err := a.call("list_skills", "")
	var list listing
	must(t, errors.Join(err, json.Unmarshal([]byte(text), &list), a.close()))
	if got := list.Skills[0]; len(got.Tags) != 20 || utf8.RuneCountInString(got.Description) != 2048 {
		t.Errorf("the list has %d tags and %d characters", len(got.Tags), utf8.RuneCountInString(got.Description))
	}
}

//go:build linux

package faults

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// An edition numbers the states of a source, from 1. A skill's bytes follow
// from its name and its edition, so whatever is served can be checked.
type edition int

// nothing is the edition of a source that serves no skill.
const nothing edition = 0

// A source is a set of skills that change together.
type source string

const (
	fetched  source = "fetched"
	cloned   source = "cloned"
	synced   source = "synced"
	imported source = "imported"
)

func (s source) names() []string {
	if s == imported {
		return []string{"imported-a"}
	}
	return []string{string(s) + "-a", string(s) + "-b", string(s) + "-c"}
}

var editionMark = regexp.MustCompile(`Edition (\d+) of (\w+)-\w`)

// markIn returns the edition and source that text first names.
func markIn(text string) (edition, source) {
	match := editionMark.FindStringSubmatch(text)
	if match == nil {
		return nothing, ""
	}
	number, _ := strconv.Atoi(match[1])
	return edition(number), source(match[2])
}

func (e edition) mark(name string) string { return fmt.Sprintf("Edition %d of %s", e, name) }

// ownFile is the file that no other edition has.
func (e edition) ownFile() string { return fmt.Sprintf("only-in-%d.txt", e) }

func (e edition) files(name string) gittest.Files {
	files := gittest.Files{"SKILL.md": gittest.Skill(name, e.mark(name)), "constant.txt": name}
	for _, path := range []string{e.ownFile(), "a.txt", "docs/b.txt", "docs/deep/c.txt"} {
		noise := make([]byte, 6000)
		_, _ = rand.NewChaCha8(sha256.Sum256([]byte(e.mark(name) + path))).Read(noise) // never fails
		files[path] = e.mark(name) + "\n" + hex.EncodeToString(noise)
	}
	return files
}

const shelf = ".agents/skills"

// tree is the source's skills as they lie in a repo.
func (e edition) tree(s source) gittest.Files {
	tree := gittest.Files{}
	for _, name := range s.names() {
		for path, text := range e.files(name) {
			tree[shelf+"/"+name+"/"+path] = text
		}
	}
	return tree
}

func (e edition) feed() (list []feed.Skill) {
	for _, name := range synced.names() {
		files := e.files(name)
		skill := feed.Skill{ID: name, Name: name, Description: e.mark(name), Kind: "knowledge", Content: files["SKILL.md"]}
		delete(files, "SKILL.md")
		for path, text := range files {
			skill.Files = append(skill.Files, feed.File{Path: path, Data: []byte(text)})
		}
		list = append(list, skill)
	}
	return list
}

func zipOf(t *testing.T, files gittest.Files) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for path, text := range files {
		file, err := archive.Create(path)
		must(t, err)
		_, err = file.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.Close())
	return packed.String()
}

package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// repo is a fixture on a gitHost, and the skill that is asked of it.
type repo struct {
	name, about string
	skills      int
	skill       corpus.Skill
	skillDir    string
	// last is a file that only a whole checkout has.
	last string
	head string
}

func (r repo) spec() string { return r.name + ":" + r.skill.Name }

// shape describes a repo: skills with two reference files each, unless bare,
// and incompressible files beside them.
type shape struct {
	skillsDir         string
	skills, skillSize int
	bare              bool
	files, fileSize   int
	laterCommits      int
	note              string
}

func (l *lab) skillsRepo() shape {
	return shape{skillsDir: "skills", skills: l.scaled(40, 2), files: l.scaled(295, 2), fileSize: 10_000, laterCommits: l.few(10)}
}

func (l *lab) monorepo() shape {
	files := l.scaled(6170, 20)
	size, note := l.capped(100e6, 1e5, 2, "bytes")
	return shape{skillsDir: ".agents/skills", skills: 20, files: files, fileSize: size / files, laterCommits: l.few(30), note: note}
}

func (l *lab) collection() shape {
	skills := l.scaled(6000, 10)
	size, note := l.capped(6000*corpus.RealSize, 1e5, 2, "bytes")
	return shape{skillsDir: "skills", skills: skills, skillSize: size / skills, bare: true, note: note}
}

// few is a number that does not grow with the scale.
func (l *lab) few(usual int) int { return min(usual, l.scaled(usual, 2)) }

func (s shape) content() (gittest.Files, corpus.Corpus) {
	files := gittest.Files{"README.md": "# Fixture\n"}.Fill("src", s.files, s.fileSize)
	all := corpus.Generate(s.skills, cmp.Or(s.skillSize, corpus.RealSize))
	for i := range all.Len {
		skill := all.At(i)
		dir := s.skillsDir + "/" + skill.Name
		files[dir+"/SKILL.md"] = skill.Text
		if !s.bare {
			files[dir+"/references/guide.md"], files[dir+"/references/forms.md"] = all.At(all.Len+2*i).Body, all.At(all.Len+2*i+1).Body
		}
	}
	return files, all
}

// create makes the repo, and repacks it as a host would have it.
func (h *gitHost) create(name string, s shape) (r repo, err error) {
	files, all := s.content()
	r = repo{name: name, skills: all.Len, skill: all.At(all.Len / 2)}
	r.skillDir = s.skillsDir + "/" + r.skill.Name
	var size int64
	var paths []string
	for path, text := range files {
		size, paths = size+int64(len(text)), append(paths, path)
	}
	slices.Sort(paths)
	r.last = paths[len(paths)-1]
	r.about = fmt.Sprintf("%s skills, %s files, %s%s", count(all.Len), count(len(files)), measure.Bytes(size), s.note)

	r.head, err = h.Commit(name, gittest.Commit{Files: files})
	for i := 0; i < s.laterCommits && err == nil; i++ {
		r.head, err = h.change(name, i)
	}
	if err == nil {
		_, err = gittest.Git(h.Dir(name), "repack", "-a", "-d", "-q", "--write-bitmap-index")
	}
	return r, err
}

// change commits one small file, somewhere below src.
func (h *gitHost) change(name string, n int) (commit string, err error) {
	return h.Commit(name, gittest.Commit{Files: gittest.Files{fmt.Sprintf("src/d%03d/changed.txt", n%7): fmt.Sprintln(n)}})
}

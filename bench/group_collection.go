package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const collectionMethod = `OWNER/REPO:* on a collection shaped like the largest public ones: each skill lies in three folders, most skills
have supporting files, and a few have large ones that do not compress. The link is that of the group fetch. skilldriver is timed from
process start until every different skill is listed, once.`

// bigCollection is a repo in which the skills are repeated for several agents and bundles.
type bigCollection struct {
	name, about string
	skills      int
	sample      corpus.Skill
	mainBytes   int64
}

func (h *gitHost) createCollection() (c bigCollection, err error) {
	const largeEvery, largeSize = 40, 500_000
	skillCount, note := h.lab.capped(2000, 60, 2, "skills")
	all, references := corpus.Generate(skillCount, corpus.RealSize), corpus.Generate(8*skillCount, 6000)
	c = bigCollection{name: "acme/everything", skills: all.Len, sample: all.At(all.Len / 2)}
	files, random := gittest.Files{}, rand.NewChaCha8([32]byte{})
	var size int64
	for i := range all.Len {
		skill := all.At(i)
		own := map[string]string{"SKILL.md": skill.Text}
		for n := range []int{0, 0, 1, 4, 7}[i%5] {
			own[fmt.Sprintf("references/part-%d.md", n)] = references.At(all.Len + 7*i + n).Body
		}
		if i%largeEvery == largeEvery-1 {
			large := make([]byte, largeSize)
			_, _ = random.Read(large) // it never fails
			own["assets/font.ttf"] = string(large)
		}
		for _, place := range []string{"skills/", "plugins/all/skills/", fmt.Sprintf("plugins/bundle-%d/skills/", i%30)} {
			c.mainBytes += int64(len(skill.Text))
			for name, content := range own {
				files[place+skill.Name+"/"+name] = content
				size += int64(len(content))
			}
		}
	}
	c.about = fmt.Sprintf("%s skills in %s folders, %s files, %s%s",
		count(all.Len), count(3*all.Len), count(len(files)), measure.Bytes(size), note)
	if _, err = h.Commit(c.name, gittest.Commit{Files: files}); err == nil {
		_, err = gittest.Git(h.Dir(c.name), "repack", "-a", "-d", "-q", "--write-bitmap-index")
	}
	return c, err
}

func raceWholeCollection(l *lab) error {
	return l.withHost(func(h *gitHost) error {
		c, err := h.createCollection()
		if err != nil {
			return err
		}
		cold := start{gitBase: h.URL, skills: []string{c.name + ":*"}}
		listed, loaded := l.startRows(cold, listAll(c.skills, ""))[0], l.startRows(cold, getOf(c.sample))[0]
		loaded.Name = "MCP stdio, until a skill is loaded"
		clone := l.commands("`git clone --depth 1`", []string{"skills/" + c.sample.Name + "/SKILL.md"},
			[]string{"git", "clone", "-q", "--depth=1", h.CloneURL(c.name), "."})
		l.Race("Cold ("+c.about+")", min(l.runs, 3), h.counted([]*measure.Row{listed, loaded, clone})...).
			Faster(listed, clone, 3)
		return h.raceCachedCollection(c, cold)
	})
}

func (h *gitHost) raceCachedCollection(c bigCollection, cached start) error {
	l, checkout := h.lab, h.lab.newPath()
	cached.cacheDir = l.newPath()
	locked, local := cached, start{dirs: []string{checkout}}
	locked.lock = l.newPath()
	for _, command := range [][]string{
		{"git", "clone", "-q", "--depth=1", "file://" + h.Dir(c.name), checkout},
		l.skilldriver([]string{"lock", "--skill", c.name + ":*", "--lock", locked.lock},
			[]string{"--git-base", h.URL, "--cache-dir", cached.cacheDir}),
	} {
		if _, _, err := l.exec(l.dir, command...); err != nil {
			return err
		}
	}
	row := func(name string, s start) *measure.Row {
		row := l.startRows(s, listAll(c.skills, ""))[0]
		row.Name += ", " + name
		return row
	}
	rows := []*measure.Row{row("cached", cached), row("locked and cached", locked), row("`--dir`", local)}
	cat := l.prints("`find` and `cat`", fmt.Sprint(c.mainBytes), checkout,
		"sh", "-c", "find . -name SKILL.md -exec cat {} + | wc -c")
	table := h.race("With all its files on disk", append(rows, cat)...)
	table.Within(rows[0], cat, 2)
	table.Within(rows[1], cat, 2)
	table.Within(rows[2], cat, 4)
	table.Count(rows[1], "requests", rows[1].Requests, 0)
	table.Size(rows[0], "in the cache (the limit is a clone's size)", diskBytes(cached.cacheDir), diskBytes(checkout))
	return remove(checkout)
}

func diskBytes(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}

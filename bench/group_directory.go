package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const directoryMethod = `get_skill on stdio for skills that were fetched or synced at the start. The first call makes the skill's directory, so each
round takes another skill. The rivals copy the same files, on the same disk. Later calls stand beside those for the same
skills in a local directory, which need no copy.`

func raceDirectory(l *lab) error {
	return l.withHost(func(h *gitHost) error {
		return errors.Join(h.raceDirectoryOf("acme/small", 3), h.raceDirectoryOf("acme/large", l.few(60)))
	})
}

// raceDirectoryOf uses skills with so many files beside SKILL.md, of which two are Markdown.
func (h *gitHost) raceDirectoryOf(repo string, extraFiles int) error {
	l := h.lab
	files, all := shape{skillsDir: "skills", skills: l.few(40)}.content()
	delete(files, "README.md")
	for i := range all.Len {
		files.Fill("skills/"+all.At(i).Name+"/assets", max(extraFiles-2, 0), 10_000)
	}
	source := l.newPath()
	defer os.RemoveAll(source)
	for name, text := range files {
		if err := corpus.WriteFile(filepath.Join(source, name), text); err != nil {
			return err
		}
	}
	if _, err := h.Commit(repo, gittest.Commit{Files: files}); err != nil {
		return err
	}
	fetched, err := openStdio(l, start{gitBase: h.URL, skills: []string{repo + ":*"}, workDir: l.dir, cacheDir: l.newPath()})
	if err != nil {
		return err
	}
	defer fetched.close()
	local, err := l.dialStdio(l.skilldriver([]string{"serve", "--dir", source})...)
	if err != nil {
		return err
	}
	defer local.close()
	feedServer := serveAsFeed(files, all)
	defer feedServer.Close()
	synced, err := openStdio(l, start{catalog: l.newPath(), registry: feedServer.URL, workDir: l.dir, cacheDir: l.newPath()})
	if err != nil {
		return err
	}
	defer synced.close()
	for _, s := range []session{fetched, synced} {
		if _, err := askAndCheck(s, question{tool: listTool, wantTotal: all.Len}); err != nil {
			return err
		}
	}

	get := func(name string, s session) *measure.Row {
		return &measure.Row{Name: name, Run: func(round int) (measure.Sample, error) {
			a, err := askAndCheck(s, getOf(all.At(round%all.Len)))
			return measure.Sample{Time: a.received.Sub(a.sent)}, errors.Join(err, contains(a.Text, "Directory: "))
		}}
	}
	copies := l.newPath()
	defer os.RemoveAll(copies)
	copyWith := func(name string, run func(from, to string) error) *measure.Row {
		return &measure.Row{Name: name, Run: func(round int) (measure.Sample, error) {
			from, to := filepath.Join(source, "skills", all.At(round).Name), filepath.Join(copies, fmt.Sprint(name, round))
			return measure.Timed(func() error { return run(from, to) })
		}}
	}
	if err := os.Mkdir(copies, 0o755); err != nil {
		return err
	}
	first, fromCatalog := get("skilldriver", fetched), get("the same skill in a catalog", synced)
	cp := copyWith("cp -R", func(from, to string) error { return exec.CommandContext(l.ctx, "cp", "-R", from, to).Run() })
	floor := copyWith("floor: os.CopyFS in process", func(from, to string) error { return os.CopyFS(to, os.DirFS(from)) })
	about := fmt.Sprintf("get_skill of a fetched skill with %d files", len(files)/all.Len)
	table := l.Race("The first "+about, all.Len, first, fromCatalog, cp, floor)
	table.Within(first, cp, 2)
	table.Within(fromCatalog, cp, 2)

	later, inPlace := get("skilldriver", fetched), get("the same skill in a local directory", local)
	l.Race("A later "+about, l.quickRuns(), later, inPlace).Within(later, inPlace, 1)
	return nil
}

// serveAsFeed publishes the skills of a repo in a subscription.
func serveAsFeed(files map[string]string, all corpus.Corpus) *feedtest.Server {
	server := feedtest.NewServer(feedPageSize)
	for i := range all.Len {
		skill := feedSkill(all.At(i))
		for name, text := range files {
			if path, isOwn := strings.CutPrefix(name, "skills/"+skill.Name+"/"); isOwn && path != "SKILL.md" {
				skill.Files = append(skill.Files, feed.File{Path: path, Data: []byte(text)})
			}
		}
		server.Put(subscription, skill)
	}
	return server
}

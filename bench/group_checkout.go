package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const checkoutMethod = `A git checkout with ten files to a directory, and skills in provider directories at every depth. skilldriver is timed from process
start until they are all listed. git status has a fresh index and no file system monitor, and must report the one untracked file.`

func raceCheckout(l *lab) error {
	size, note := l.capped(100_000, 200, 2, "files")
	files, all := gittest.Files{".gitignore": "/build\n*.log\n"}, corpus.Generate(l.few(50), corpus.RealSize)
	dirOf := func(i int) string { return fmt.Sprintf("services/s%d/p%d/d%d", i/4000, i/200%20, i/10%20) }
	for i := range size {
		files[fmt.Sprintf("%s/f%d.go", dirOf(i), i%10)] = "package p\n"
	}
	for i := range all.Len {
		dir := dirOf(i * size / all.Len)
		for range i % 5 {
			dir = filepath.Dir(dir)
		}
		skill := all.At(i)
		files[filepath.ToSlash(filepath.Join(dir, providerDir, skill.Name, "SKILL.md"))] = skill.Text
	}

	origin, s := l.newPath(), start{workDir: l.newPath()}
	defer os.RemoveAll(s.workDir)
	if _, err := gittest.Write(origin, gittest.Commit{Files: files}); err != nil {
		return err
	}
	if _, err := gittest.Git("", "-c", "checkout.workers=0", "clone", "-q", origin, s.workDir); err != nil {
		return err
	}
	untracked := dirOf(size-1) + "/untracked.go"
	if err := corpus.WriteFile(filepath.Join(s.workDir, untracked), ""); err != nil {
		return err
	}
	status := l.prints("`git status`", untracked, s.workDir, "git", "status", "--porcelain")
	if _, err := status.Run(0); err != nil { // refreshes the index
		return err
	}
	rows := l.startRows(s, listAll(all.Len, all.At(0).Name))
	title := fmt.Sprintf("Finding %d skills among %s files%s", all.Len, count(size), note)
	l.Race(title, l.runs, append(rows, status)...).Within(rows[0], status, 1)
	return nil
}

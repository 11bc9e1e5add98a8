package skills_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

// BenchmarkScan loads 4,000 skills of 9 KB, beside the floor of only reading them.
func BenchmarkScan(b *testing.B) {
	files := layout{}
	for i := range 4000 {
		header := skillText(fmt.Sprint("skill-", i), strings.Repeat("Use it for this and that. ", 10)+"\nlicense: MIT")
		files[fmt.Sprintf("skills/skill-%d/SKILL.md", i)] = header + strings.Repeat("A line of instructions — with a dash.\n", 230)
	}
	dir := files.writeTo(b, b.TempDir())
	b.Run("scan", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if n := viewOf(b, skills.Scan(b.Context(), skills.ScanConfig{Dir: dir})).Len(); n != len(files) {
				b.Fatalf("%d skills", n)
			}
		}
	})
	b.Run("floor", func(b *testing.B) {
		for b.Loop() {
			err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					_, err = fs.ReadFile(os.DirFS(dir), name)
				}
				return err
			})
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkRescan follows one edit among 40,000 skills through to a new listing.
func BenchmarkRescan(b *testing.B) {
	files := layout{}
	for i := range 40_000 {
		files[fmt.Sprintf(".agents/skills/skill-%d/SKILL.md", i)] = ""
	}
	dir, _ := filepath.EvalSymlinks(files.writeTo(b, b.TempDir()))
	scanner, manager := skills.NewScanner(skills.ScanConfig{Dir: dir, Layout: skills.CodeRepo}), skills.NewManager()
	scanner.Scan(b.Context())
	const edited = ".agents/skills/skill-7/SKILL.md"
	for i := 0; b.Loop(); i++ {
		layout{edited: skillText("skill-7", fmt.Sprint("Edition ", i))}.writeTo(b, dir)
		manager.SetSources(scanner.Rescan(b.Context(), []string{filepath.Join(dir, edited)}))
		if n := manager.View(b.Context(), skills.Filter{}).Len(); n != len(files) || len(scanner.WatchDirs()) < n {
			b.Fatalf("%d skills", n)
		}
	}
}

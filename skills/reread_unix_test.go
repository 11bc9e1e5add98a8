//go:build unix

package skills_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// saveAt writes a file at the time of a synctest bubble, which the system does not know.
func saveAt(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	stamp(t, name)
}

func stamp(t *testing.T, name string) {
	t.Helper()
	if err := os.Chtimes(name, time.Now(), time.Now()); err != nil {
		t.Fatal(err)
	}
}

// A scan of this size keeps no text, so each load reads the file.
func TestALargeSourceWaitsForAFileThatIsBeingSaved(t *testing.T) {
	t.Parallel()
	files := layout{}
	for i := range 1001 {
		files[fmt.Sprintf("s%d/SKILL.md", i)] = ""
	}
	dir := files.writeTo(t, t.TempDir())
	scanner := skills.NewScanner(skills.ScanConfig{Dir: dir})
	skill := get(t, viewOf(t, scanner.Scan(t.Context())), "s7")
	main, whole := filepath.Join(skill.Dir, "SKILL.md"), skillText("s7", "New.")+"The last line.\n"
	load := func() string {
		doc, err := skill.Content.Document(t.Context())
		if err != nil {
			return err.Error()
		}
		return doc.Raw
	}

	for name, begin := range map[string]func(*testing.T){
		"emptied":                func(t *testing.T) { saveAt(t, main, "") },
		"cut in its frontmatter": func(t *testing.T) { saveAt(t, main, whole[:12]) },
		"cut in its body":        func(t *testing.T) { saveAt(t, main, whole[:len(whole)-5]) },
		"removed": func(t *testing.T) {
			if err := os.Remove(main); err != nil {
				t.Fatal(err)
			}
			stamp(t, skill.Dir)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			begin(t)
			loaded := make(chan string, 1)
			go func() { loaded <- load() }()
			synctest.Wait()
			saveAt(t, main, whole)
			wantText(t, "a file that was "+name, <-loaded, whole)
		})
	}

	synctest.Test(t, func(t *testing.T) {
		saveAt(t, main, whole[:12])
		if got := load(); !strings.Contains(got, "never closes") {
			t.Errorf("a file that stays broken gave %q", got)
		}
	})
	wantProblems(t, viewOf(t, scanner.Scan(t.Context())), "cannot be loaded until this is mended")
}

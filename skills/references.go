package skills

import (
	"io/fs"

	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// References is skillfs.References.
func References(skillPath, text string) []string { return skillfs.References(skillPath, text) }

// Find is scan.Find.
func Find(fsys fs.FS, _ Layout) ([]string, []Problem) { return scan.Find(fsys) }

// Outranks compares by scan.Order.
func Outranks(a, b string) bool {
	order := scan.NewOrder(scan.Snapshot{})
	return order.Rank(a) < order.Rank(b)
}

func inGitDir(name string) bool { return skillfs.InGitDir(name) }

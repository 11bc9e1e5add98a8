package environment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// instructionNames are the files in which a repo speaks to agents.
var instructionNames = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"}

// InstructionFiles returns the paths of the AGENTS.md, CLAUDE.md and GEMINI.md at
// the root of a checkout. It leaves out a link that leaves the checkout, or that
// leads to a file which is listed already.
func InstructionFiles(dir string) []string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	var files []string
	var seen []os.FileInfo
	for _, name := range instructionNames {
		info, err := root.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			files, seen = append(files, filepath.Join(dir, name)), append(seen, info)
		}
	}
	return files
}

// Describe tells an agent that works above the checkouts where each one is, and
// which files have its instructions. Agents do not look for those below their
// working directory.
func Describe(checkouts []Checkout) string {
	var text strings.Builder
	text.WriteString("These git repos are checked out for you. Before you work in one, read its instructions.\n")
	for _, checkout := range checkouts {
		fmt.Fprintf(&text, "- %s is in %s", checkout.Name, checkout.Dir)
		if len(checkout.Instructions) > 0 {
			fmt.Fprintf(&text, "; instructions: %s", strings.Join(checkout.Instructions, ", "))
		}
		text.WriteString("\n")
	}
	return text.String()
}

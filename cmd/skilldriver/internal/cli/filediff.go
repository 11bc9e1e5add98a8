package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/skilldriver/skilldriver/internal/filediff"
)

// writeFileChanges writes a line for each file, and then its patch.
func writeFileChanges(w io.Writer, changes []filediff.FileChange) {
	for _, c := range changes {
		c = c.Revealed()
		fmt.Fprintln(w, strings.TrimSuffix(c.Path+": "+c.Status+"; "+c.Note, "; "))
		fmt.Fprint(w, c.Patch)
	}
}

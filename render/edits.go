package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/internal/tempdir"
)

// A record tells what was written to a copy. It lies beside the copy, so that
// a later run can find the edits if this one is killed.
type record struct {
	Label   string         `json:"label"`
	WorkDir string         `json:"workdir"`
	Sums    skillcopy.Sums `json:"sums"`
}

const recordSuffix = ".json"

func (r *Renderer) recordOf(c *skillCopy) record {
	return record{Label: c.label, WorkDir: r.cfg.WorkDir, Sums: c.sums}
}

func (c record) save(top string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(top+recordSuffix, data, 0o600)
}

// rescue withdraws the copies in a directory. One without a record was never given to an agent.
func (r *Renderer) rescue(dir string) (err error) {
	entries, _ := os.ReadDir(dir) // a cleaner may have removed it
	for _, entry := range entries {
		top, isRecord := strings.CutSuffix(filepath.Join(dir, entry.Name()), recordSuffix)
		if !isRecord {
			continue
		}
		// If a kill has cut the record short, every file counts as added.
		saved := record{Label: "skill", WorkDir: r.cfg.WorkDir}
		data, _ := os.ReadFile(top + recordSuffix)
		_ = json.Unmarshal(data, &saved)
		err = errors.Join(err, r.withdraw(top, saved))
	}
	return err
}

// withdraw removes a copy, once what was edited or added in it is kept.
func (r *Renderer) withdraw(top string, c record) error {
	if root, err := os.OpenRoot(top); err == nil {
		err = r.keep(c, root, append(c.Sums.Edited(root), c.Sums.Added(root)...))
		root.Close()
		if err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(top+recordSuffix), tempdir.RemoveAll(top))
}

// keep saves files of a copy, and logs where.
func (r *Renderer) keep(c record, root *os.Root, names []string) error {
	if len(names) == 0 {
		return nil
	}
	where, err := skillcopy.Keep(root, names, c.WorkDir, c.Label)
	if err != nil {
		return fmt.Errorf("the edits in %s could not be kept: %w", root.Name(), err)
	}
	r.cfg.Logger.Warn("a skill's copy was edited; the edited files are kept", "skill", c.Label, "dir", where)
	return nil
}

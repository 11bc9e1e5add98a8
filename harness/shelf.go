package harness

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/skills"
)

// A shelf is a directory of skills, some of which are our copies. Whoever uses
// one keeps other writers out.
//
// A copy is the directory NAME. If the skill names files around it, the copy is
// instead tree-NAME in the state directory, which has them all at their places
// in the source, and NAME is a link to the skill in there. Either way the
// copy's manifest is in place before the files that it lists, and only those
// are ever removed.
type shelf struct {
	root *os.Root
	// published means that the shelf is a harness's, perhaps in a git work tree.
	published bool
}

const (
	stateDir      = skills.PrivatePrefix + "state"
	treePrefix    = stateDir + "/tree-"
	scratchPrefix = stateDir + "/tmp-"
	// exportManifest is not [skills.PublishedMarker], so that a skill that a
	// setup command copies from an export into a project becomes the project's.
	exportManifest = skills.PrivatePrefix + "export"
	formatVersion  = 1
)

var (
	errTaken = errors.New("holds something that skilldriver did not put there, and is left as it is; rename one of the two")
	errBusy  = errors.New("holds other content for another run in this directory, and is replaced when that run lets go")
)

type manifest struct {
	Version int      `json:"version"`
	Name    string   `json:"name"`
	Digest  string   `json:"digest"`
	Files   []string `json:"files"`

	dir string // the copy, from the shelf
}

func (s shelf) manifestName() string {
	if s.published {
		return skills.PublishedMarker
	}
	return exportManifest
}

func (s shelf) entries(dir string) []fs.DirEntry {
	entries, _ := fs.ReadDir(s.root.FS(), dir) // what cannot be listed is left alone
	return entries
}

func (s shelf) has(name string) bool {
	_, err := s.root.Lstat(name)
	return err == nil
}

// copies finds our copies. A directory that someone copied from one under
// another name is theirs.
func (s shelf) copies() (found []manifest, err error) {
	for _, parent := range []string{".", stateDir} {
		for _, entry := range s.entries(parent) {
			m := manifest{dir: path.Join(parent, entry.Name())}
			if !entry.IsDir() {
				continue
			}
			data, _ := s.root.ReadFile(path.Join(m.dir, s.manifestName()))
			_ = json.Unmarshal(data, &m) // without a manifest it is not ours
			if m.Version > formatVersion {
				return nil, errNewer(filepath.Join(s.root.Name(), m.dir))
			}
			if m.Name != "" && m.Name == strings.TrimPrefix(m.dir, treePrefix) {
				found = append(found, m)
			}
		}
	}
	return found, nil
}

func errNewer(name string) error {
	return fmt.Errorf("%s was written by a newer skilldriver; upgrade this one", name)
}

// sync withdraws the copies that are broken or that keep does not want, then
// writes the bundles that are missing. busy reports that a kept copy was in the
// way of one.
func (s shelf) sync(ctx context.Context, bundles []*bundle, keep func(manifest) bool) (problems []skills.Problem, busy bool, err error) {
	found, err := s.copies()
	if err != nil {
		return nil, false, err
	}
	kept, err := s.clear(ctx, found, keep)
	byName := make(map[string]*bundle, len(bundles))
	for _, b := range bundles {
		byName[b.name] = b
	}
	trees := slices.DeleteFunc(slices.Clone(bundles), func(b *bundle) bool { return !b.needsTree(byName) })
	linkErr := s.ignoreLinks(trees)

	failures, lacks := make([]error, len(bundles)), make([]error, len(bundles))
	parallel.Each(len(bundles), func(i int) {
		b := bundles[i]
		switch digest, ok := kept[b.name]; {
		case b.err != nil:
			failures[i] = b.err
		case !ok:
			lacks[i], failures[i] = s.put(ctx, b, b.needsTree(byName), linkErr)
		case digest != b.digest:
			failures[i] = s.refusal(b, errBusy)
		}
	})
	for i, b := range bundles {
		busy = busy || errors.Is(failures[i], errBusy)
		if failures[i] != nil {
			problems = append(problems, b.problem(skills.SeverityError, failures[i]))
		} else if lack := errors.Join(b.lacks, lacks[i]); lack != nil {
			problems = append(problems, b.problem(skills.SeverityWarning, lack))
		}
	}
	_ = s.ignoreLinks(nil) // forgets links that were not made; linkErr has said what is wrong
	return problems, busy, err
}

func (s shelf) refusal(b *bundle, why error) error {
	return fmt.Errorf("%s %w", filepath.Join(s.root.Name(), b.name), why)
}

func scratchName() string { return scratchPrefix + rand.Text() }

// writeWhole writes a file that a crash leaves either whole or as it was.
func (s shelf) writeWhole(name string, data []byte) error {
	scratch := scratchName()
	err := s.root.WriteFile(scratch, data, 0o644)
	if err == nil {
		err = s.root.Rename(scratch, name)
	}
	if err != nil {
		_ = s.root.Remove(scratch)
	}
	return err
}

func (s shelf) isOurLink(name string) bool {
	target, err := s.root.Readlink(name)
	return err == nil && strings.HasPrefix(filepath.ToSlash(target), treePrefix+name+"/")
}

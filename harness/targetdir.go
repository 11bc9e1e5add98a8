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
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/skills"
)

// A targetDir is a directory of skills, some of which are our copies. Whoever uses
// one keeps other writers out.
//
// A copy is the directory NAME. If the skill names files around it, the copy is
// instead tree-NAME in the state directory, which has them all at their places
// in the source, and NAME is a link to the skill in there. Either way the
// copy's manifest is in place before the files that it lists, and only those
// are ever removed. For a local skill, NAME may also be a link to its source.
type targetDir struct {
	root *os.Root
	// published means that this is a harness's, perhaps in a git work tree.
	published bool
	// forRipgrep means that the harness lists a skill's files with ripgrep.
	forRipgrep bool
	keeper     *keeper
}

const (
	stateDir      = skills.PrivatePrefix + "state"
	treePrefix    = stateDir + "/tree-"
	scratchPrefix = stateDir + "/tmp-"
	// sourceLinkPrefix starts our links to local skills, and marks them as ours.
	sourceLinkPrefix = scan.PublishedLinkPrefix
	// exportManifest is not [skills.PublishedMarker], so that a skill that a
	// setup command copies from an export into a project becomes the project's.
	exportManifest = skills.PrivatePrefix + "export"
	formatVersion  = 1
)

var (
	errTaken = errors.New(
		"holds something that skilldriver did not put there, and is left as it is; rename one of the two")
	errBusy = errors.New(
		"holds other content for another run in this directory, and is replaced when that run lets go")
)

type manifest struct {
	Version int      `json:"version"`
	Name    string   `json:"name"`
	Digest  string   `json:"digest"`
	Files   []string `json:"files"`
	// Sub is the skill's directory in the copy.
	Sub   string         `json:"sub,omitempty"`
	Sums  skillcopy.Sums `json:"sums,omitempty"`
	Links []string       `json:"links,omitempty"`

	dir string // the copy, from the targetDir
}

func (d targetDir) manifestName() string {
	if d.published {
		return skills.PublishedMarker
	}
	return exportManifest
}

func (d targetDir) entries(dir string) []fs.DirEntry {
	// In a root, reading a directory costs a stat of each entry.
	entries, _ := os.ReadDir(filepath.Join(d.root.Name(), dir)) // what cannot be listed is left alone
	return entries
}

func (d targetDir) has(name string) bool {
	_, err := d.root.Lstat(name)
	return err == nil
}

// copies finds our copies. A directory that someone copied from one under
// another name is theirs.
func (d targetDir) copies() ([]manifest, error) {
	var found []manifest
	for _, parent := range []string{".", stateDir} {
		for _, entry := range d.entries(parent) {
			if entry.IsDir() {
				found = append(found, manifest{dir: path.Join(parent, entry.Name())})
			}
		}
	}
	err := parallel.Try(len(found), func(i int) error {
		data, _ := skillcopy.ReadFile(d.root, path.Join(found[i].dir, d.manifestName()))
		_ = json.Unmarshal(data, &found[i]) // without a manifest it is not ours
		if found[i].Version > formatVersion {
			return errNewer(filepath.Join(d.root.Name(), found[i].dir))
		}
		return nil
	})
	isTheirs := func(m manifest) bool { return m.Name == "" || m.Name != strings.TrimPrefix(m.dir, treePrefix) }
	return slices.DeleteFunc(found, isTheirs), err
}

func errNewer(name string) error {
	return fmt.Errorf("%s was written by a newer skilldriver; upgrade this one", name)
}

// sync withdraws the copies that are broken or that keep does not want, then
// writes the skills that are missing. It sets the failure of each skill.
func (d targetDir) sync(
	ctx context.Context, prepared []*preparedSkill, keep func(manifest) bool,
) ([]skills.Problem, error) {
	found, err := d.copies()
	if err != nil {
		return nil, err
	}
	kept, err := d.clear(ctx, found, keep)
	byName := make(map[string]*preparedSkill, len(prepared))
	for _, s := range prepared {
		if s.err == nil {
			byName[s.name] = s
		}
	}
	for _, entry := range d.entries(".") {
		if name := entry.Name(); byName[name] != nil && kept.digests[name] != byName[name].digest && !d.reusable(name) {
			delete(byName, name) // what is there is not that skill, so no other can rely on it
		}
	}
	var toTrees, toSources []string
	for _, s := range prepared {
		if s.isLink() {
			toSources = append(toSources, s.name)
		} else if s.needsTree(byName) {
			toTrees = append(toTrees, s.name)
		}
	}
	linkErrs := d.ignoreLinks(ctx, slices.Concat(kept.links, toTrees), toSources)
	omitted := make([]error, len(prepared))
	parallel.Each(len(prepared), func(i int) {
		s := prepared[i]
		digest, isThere := kept.digests[s.name]
		switch {
		case s.err != nil:
			s.failure = s.err
		case !isThere:
			omitted[i], s.failure = d.put(ctx, s, s.needsTree(byName), linkErrs)
		case digest != s.digest && d.published:
			s.failure = d.refusal(s, errBusy)
		default:
			s.failure = nil
		}
	})
	if len(toTrees)+len(toSources) > 0 {
		// This forgets the links that were not made. linkErrs has said what is wrong.
		d.ignoreLinks(ctx, slices.Concat(kept.links, d.linksAmong(toTrees)), d.linksAmong(toSources))
	}

	var problems []skills.Problem
	for i, s := range prepared {
		if s.failure != nil {
			problems = append(problems, problemOf(s.skill, skills.CodePublishFailed, skills.SeverityError, s.failure))
		} else if warning := errors.Join(s.omitted, omitted[i]); warning != nil {
			problems = append(problems, problemOf(s.skill, skills.CodePublishFailed, skills.SeverityWarning, warning))
		}
	}
	return problems, err
}

func (d targetDir) refusal(s *preparedSkill, why error) error {
	return fmt.Errorf("%s %w", filepath.Join(d.root.Name(), s.name), why)
}

func scratchName() string { return scratchPrefix + rand.Text() }

// writeWhole writes a file that a crash leaves either whole or as it was.
func (d targetDir) writeWhole(name string, data []byte) error {
	scratch := scratchName()
	err := d.root.WriteFile(scratch, data, 0o644)
	if err == nil {
		err = d.root.Rename(scratch, name)
	}
	if err != nil {
		_ = d.root.Remove(scratch)
	}
	return err
}

// linksAmong returns those of the names that are links.
func (d targetDir) linksAmong(names []string) []string {
	isLink := map[string]bool{}
	for _, entry := range d.entries(".") {
		isLink[entry.Name()] = entry.Type() == fs.ModeSymlink
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isLink[name] })
}

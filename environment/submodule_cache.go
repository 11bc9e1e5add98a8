package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
)

// git itself clones each submodule, with its checks of names, paths and protocols.
// The mirror takes part as a seed: a bare repository beside the clone, which is a
// reference while the host answers, and stands in for the host otherwise.

// cloneSubmodule checks out a submodule of a new clone, and caches its objects.
func (j *job) cloneSubmodule(ctx context.Context, s submodule) error {
	mirror := j.openMirror(ctx)
	defer mirror.close()
	seed, err := j.newClone.newObjectDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(seed)
	if mirror.held != nil {
		j.copyMirror(ctx, mirror, seed)
	}
	if mirror.held != nil {
		if err := mirror.held.writeBare(seed); err != nil {
			return err
		}
	}
	if j.online() {
		err := j.submoduleFromHost(ctx, s, mirror, seed)
		if err == nil {
			j.recordGrant()
			j.saveSubmodule(ctx, s, mirror)
		}
		if !j.enterOutage(ctx, err) {
			return err
		}
	}
	return j.submoduleFromCache(ctx, s, mirror.held, seed)
}

// submoduleFromHost asks only for what the seed lacks, and makes the seed's packs the submodule's own.
func (j *job) submoduleFromHost(ctx context.Context, s submodule, mirror *mirror, seed string) error {
	if mirror.held == nil || len(mirror.held.Shallow) > 0 { // git takes no shallow repository for a reference
		return j.runUpdate(ctx, s, nil)
	}
	err := j.withLivenessProbe(ctx, func(ctx context.Context) error {
		return j.runUpdate(ctx, s, nil, "--reference="+seed)
	})
	if !s.isCloned() {
		return err
	}
	gitDir, _ := gitconfig.GitDirs(s.dir())
	return errors.Join(err, adoptSeed(seed, gitDir))
}

func (j *job) submoduleFromCache(ctx context.Context, s submodule, held *manifest, seed string) error {
	if held == nil {
		return j.withoutCopy(ctx, "the submodule is not in the cache")
	}
	if err := j.useCopy(ctx, held.Checked); err != nil {
		return err
	}
	if !j.top.online() {
		j.result.Problems = nil // the clone's own warning says that it is a last good copy
	}
	// The name is the repository's to choose, and so cannot stand in a -c option.
	include := filepath.Join(seed, "settings")
	settings := gitconfig.Settings{
		{Key: "submodule." + s.name + ".url", Value: seed}, {Key: "protocol.file.allow", Value: "always"},
	}
	if err := writeText(include, settings.Text()); err != nil {
		return err
	}
	err := j.runUpdate(ctx, s, []string{"-c", "include.path=" + include}, "--no-recommend-shallow")
	if err != nil {
		err = fmt.Errorf("%w, and the cache could not give this revision: %s", j.outage, err.Error())
	}
	if !s.isCloned() {
		return err
	}
	_, urlErr := j.git(ctx, s.dir(), "config", "--", "remote."+origin+".url", s.url)
	return errors.Join(err, urlErr)
}

func (j *job) saveSubmodule(ctx context.Context, s submodule, mirror *mirror) {
	known, err := j.knownRefs(ctx, s.dir(), origin)
	if err != nil || !s.isCloned() {
		return
	}
	head, _ := j.git(ctx, s.dir(), "symbolic-ref", "--quiet", trackingPrefix(origin)+"HEAD") // it may have none
	head = headsPrefix + strings.TrimPrefix(head, trackingPrefix(origin))
	gitDir, _ := gitconfig.GitDirs(s.dir())
	state := &manifest{Head: head, Refs: known, Shallow: readShallow(gitDir)}
	if len(state.Shallow) > 0 {
		mirror.held = nil // none of its packs were used
	}
	j.result.Commit = s.commit
	j.saveMirror(ctx, mirror, s.dir(), state)
}

// writeBare makes a repository of a directory with the mirror's packs, with the refs that the host had.
func (m *manifest) writeBare(gitDir string) error {
	head := m.Head
	if m.Refs[head] == "" {
		head = headsPrefix + "main"
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(gitDir, "refs"), 0o755),
		writeText(filepath.Join(gitDir, "HEAD"), "ref: "+head+"\n"),
		writeText(filepath.Join(gitDir, "packed-refs"), m.Refs.packed()+"\n"),
		m.writeShallow(gitDir))
}

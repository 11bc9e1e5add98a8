package environment

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitwire"
)

// A wireError is a failure of the in-process client, which the system's git may not have.
type wireError struct{ error }

func (e wireError) Unwrap() error { return e.error }

func (j *job) newRemote() *gitwire.Remote {
	remote := gitwire.New(j.endpoint)
	remote.Silence = time.Minute
	return remote
}

// askHost makes in-process requests. It gives up on a silent host sooner if a copy can stand in.
func (j *job) askHost(ctx context.Context, hasCopy bool, ask func(context.Context) error) (err error) {
	if hasCopy {
		err = j.withLivenessProbe(ctx, ask)
	} else {
		err = ask(ctx)
	}
	if err != nil && !indexerWasKilled(err) {
		return wireError{err}
	}
	return err
}

// indexerWasKilled is true of a limit on memory or file size, which git clone would only meet again.
func indexerWasKilled(err error) bool {
	failed, isIndexer := errors.AsType[*fs.PathError](err)
	if !isIndexer {
		return false
	}
	exit, ok := errors.AsType[*exec.ExitError](failed)
	return ok && !exit.Exited()
}

// listRefs returns the host's branches and tags, and the ref that was asked for.
// Head is "HEAD" unless the host says which branch that is.
func (j *job) listRefs(ctx context.Context, remote *gitwire.Remote) (*manifest, error) {
	listed, err := remote.Refs(ctx, append(gitwire.Spellings(j.repo.Ref), headsPrefix, tagsPrefix)...)
	state := &manifest{Head: "HEAD", Refs: refs{}}
	for _, ref := range listed {
		if ref.Name == "HEAD" && ref.Target != "" {
			state.Head = ref.Target
			continue
		}
		isCloned := strings.HasPrefix(ref.Name, headsPrefix) || strings.HasPrefix(ref.Name, tagsPrefix)
		isValid := plumbing.ReferenceName(ref.Name).Validate() == nil // a name may become a path
		if isValid && (isCloned || ref.Name == "HEAD" || ref.Name == j.repo.Ref) {
			state.Refs[ref.Name] = ref.Object.String()
			if ref.Commit != ref.Object {
				state.Refs[ref.Name+peeled] = ref.Commit.String()
			}
		}
	}
	return state, err
}

// fetchTip gets the target's commit and trees. Its files come too, unless only some are needed.
func (a *assembly) fetchTip(ctx context.Context, remote *gitwire.Remote, t target, preview *preview) error {
	pull := gitwire.Pull{Wants: hashes(t.commit), Depth: 1}
	if a.mirror.held != nil || len(a.repo.Sparse) > 0 {
		pull.Filter = "blob:none"
	}
	_, err := a.pull(ctx, remote, pull, preview.noteSize)
	return err
}

// fetchHistory gets the commits and tags that the mirror lacks, and notes in state what the clone then has.
func (a *assembly) fetchHistory(
	ctx context.Context, remote *gitwire.Remote, state *manifest, t target, withTrees bool,
) (err error) {
	if a.repo.Depth > 0 {
		return a.fetchShallow(ctx, remote, state, t)
	}
	state.LacksTrees = !withTrees
	held := cmp.Or(a.mirror.held, &manifest{})
	pull := gitwire.Pull{Wants: held.Refs.lacks(state.Refs), Haves: refs{}.lacks(held.Refs), Filter: "tree:0"}
	if t.name == "" && t.commit != "" && !held.hasFiles(a.repo, t.commit) {
		pull.Wants = append(pull.Wants, hashes(t.commit)...)
	}
	if withTrees {
		pull.Filter = "blob:none"
	}
	state.Shallow, err = a.pull(ctx, remote, pull, nil) // the host's own repository may be shallow
	return err
}

// fetchShallow is fetchHistory for a clone with a depth. Like git, it keeps only
// the target's ref and the tags of the commits that it has.
func (a *assembly) fetchShallow(ctx context.Context, remote *gitwire.Remote, state *manifest, t target) (err error) {
	held := cmp.Or(a.mirror.held, &manifest{})
	last, _ := held.resolve(a.repo.Ref)
	switch {
	case a.repo.Depth == 1:
		state.Shallow = []string{t.commit}
	case a.mirror.held != nil && last.commit == t.commit:
		state.Shallow, state.LacksTrees = held.Shallow, held.LacksTrees
	default:
		state.LacksTrees = true
		pull := gitwire.Pull{Wants: hashes(t.commit), Depth: a.repo.Depth, Filter: "tree:0"}
		if state.Shallow, err = a.pull(ctx, remote, pull, nil); err != nil {
			return err
		}
	}
	list := t.commit
	if a.repo.Depth > 1 {
		if err := state.writeShallow(a.gitDir); err != nil {
			return err
		}
		if list, err = a.git(ctx, a.dir, "rev-list", t.commit, "--"); err != nil {
			return err
		}
	}
	commits := setOf(strings.Fields(list))
	all, tags := maps.Clone(state.Refs), refs{}
	for name, hash := range all {
		base := strings.TrimSuffix(name, peeled)
		ref, _ := all.find(base)
		isKept := base == t.name || strings.HasPrefix(base, tagsPrefix) && commits[ref.commit]
		if !isKept {
			delete(state.Refs, name)
		} else if !commits[hash] {
			tags[name] = hash
		}
	}
	_, err = a.pull(ctx, remote, gitwire.Pull{Wants: held.Refs.lacks(tags), Depth: 1, Filter: "tree:0"}, nil)
	return err
}

// pull adds a pack to the clone, unless nothing is wanted. onSize may be nil.
func (a *assembly) pull(
	ctx context.Context, remote *gitwire.Remote, pull gitwire.Pull, onSize func(objects int),
) (shallow []string, err error) {
	if len(pull.Wants) == 0 {
		return nil, nil
	}
	err = a.askHost(ctx, a.mirror.held != nil, func(ctx context.Context) error {
		var packs string
		if packs, shallow, err = a.receive(ctx, remote, pull, a.stage, a.dir, onSize); err == nil {
			err = movePacks(packs, packDir(a.gitDir))
		}
		return err
	})
	return shallow, err
}

// receive has git index a pack for the checkout in dir, while it arrives. The
// pack's files are in the directory packs, which lasts as long as the stage.
func (j *job) receive(
	ctx context.Context, remote *gitwire.Remote, pull gitwire.Pull, stage *stage, dir string, onSize func(int),
) (packs string, shallow []string, err error) {
	// Indexing can outlast the host's last byte, so it is not bound by the limit on the host's silence.
	shallow, err = remote.Pull(ctx, pull, func(_ context.Context, pack io.Reader) error {
		objects, err := stage.newObjectDir()
		if err != nil {
			return err
		}
		packs = filepath.Join(objects, "pack")
		source := &watchedReader{Reader: pack}
		in := bufio.NewReader(source)
		if header, _ := in.Peek(len("PACK") + 8); onSize != nil && len(header) == len("PACK")+8 {
			onSize(int(binary.BigEndian.Uint32(header[8:])))
		}
		call := j.call(dir, "index-pack", "--stdin")
		call.Stdin, call.Env = in, append(call.Env, "GIT_OBJECT_DIRECTORY="+objects)
		out, err := gitremote.OfflineGit(ctx, j.Host, call)
		if err != nil {
			// Only a broken transfer is worth repeating, and a PathError is not repeated.
			return cmp.Or[error](source.err, &fs.PathError{Op: "index-pack", Path: dir, Err: err})
		}
		// This file tells git that the host has whatever the pack's objects refer to.
		name := "pack-" + strings.TrimPrefix(out, "pack\t") + ".promisor"
		return os.WriteFile(filepath.Join(packs, name), nil, 0o644)
	})
	return packs, shallow, err
}

// A watchedReader remembers why it failed.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// movePacks moves the indexes last. git sees a pack once it has one, and so never sees a part of it.
func movePacks(from, to string) error {
	files, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, indexes := range []bool{false, true} {
		for _, file := range files {
			name := file.Name()
			if !isPackFile(name) || strings.HasSuffix(name, ".idx") != indexes {
				continue
			}
			if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func hashes(texts ...string) []gitwire.Hash {
	ids := make([]gitwire.Hash, len(texts))
	for i, text := range texts {
		ids[i] = plumbing.NewHash(text)
	}
	return ids
}

// lacks returns the objects that others name and r does not.
func (r refs) lacks(others refs) []gitwire.Hash {
	has := setOf(slices.Collect(maps.Values(r)))
	missing := slices.DeleteFunc(slices.Collect(maps.Values(others)), func(hash string) bool { return has[hash] })
	return gitwire.Unique(hashes(missing...))
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, element := range list {
		set[element] = true
	}
	return set
}

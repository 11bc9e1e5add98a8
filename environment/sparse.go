package environment

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// coneFile, in the git directory, says what a sparse checkout has.
const coneFile = "info/sparse-checkout"

// writeCone makes the next checkout in dir a sparse one, if that was asked for,
// with the skills that the commit has. What the cone has already stays.
func (j *job) writeCone(ctx context.Context, dir, commit string) error {
	gitDir, _ := gitconfig.GitDirs(dir)
	file := filepath.Join(gitDir, coneFile)
	if len(j.repo.Sparse) == 0 || j.result.Reused && !isCone(dir) {
		return nil
	}
	needed, err := j.skillPaths(ctx, dir, commit)
	if err != nil {
		return fmt.Errorf("the skills of the sparse checkout cannot be found: %w", err)
	}
	cone := parseCone(gitconfig.ReadFile(file))
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
	for _, name := range slices.Concat(j.repo.Sparse, needed) {
		cone[escape(name)] = true
	}
	if err := writeText(file, formatCone(cone)); err != nil || isCone(dir) {
		return err
	}
	return addSettings(gitDir, gitconfig.Settings{
		{Key: "core.sparseCheckout", Value: "true"}, {Key: "core.sparseCheckoutCone", Value: "true"},
	})
}

// isCone asks the checkout's own settings.
func isCone(dir string) bool {
	settings, _ := ownSettings(dir) // git reports a bad file
	return settings.Bool("core.sparsecheckout", false) && settings.Bool("core.sparsecheckoutcone", false)
}

// parseCone returns the directories that a cone has in whole.
func parseCone(text string) map[string]bool {
	cone := map[string]bool{}
	for line := range strings.SplitSeq(text, "\n") {
		if parent, isParent := strings.CutPrefix(line, "!/"); isParent {
			delete(cone, strings.TrimSuffix(parent, "/*/"))
		} else if strings.HasSuffix(line, "/") {
			cone[strings.Trim(line, "/")] = true
		}
	}
	return cone
}

// formatCone also takes files. Those come with the files of their parent directory.
func formatCone(cone map[string]bool) string {
	patterns := map[string]string{}
	for name := range cone {
		if strings.Contains(name, "\n") || name == "." {
			continue // no pattern can name it
		}
		var parents []string
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			parents = append(parents, parent)
		}
		if slices.ContainsFunc(parents, func(parent string) bool { return cone[parent] }) {
			continue
		}
		patterns[name] = "/" + name + "/\n"
		for _, parent := range parents {
			patterns[parent] = "/" + parent + "/\n!/" + parent + "/*/\n"
		}
	}
	lines := []string{"/*\n!/*/\n"}
	for _, name := range slices.Sorted(maps.Keys(patterns)) {
		lines = append(lines, patterns[name])
	}
	return strings.Join(lines, "")
}

// skillPaths returns all that the commit's skills need: their directories, the
// files that they name or link to, and the manifests and links that lead to them.
func (j *job) skillPaths(ctx context.Context, dir, commit string) ([]string, error) {
	var store gitwire.Store
	defer store.Close()
	load := func(ids string) error { return j.loadObjects(ctx, dir, ids, &store) }
	ids, err := j.gitRetry(ctx, dir,
		"rev-list", "--no-walk", "--objects", "--no-object-names", "--filter=blob:none", commit, "--")
	if err == nil {
		err = load(ids)
	}
	if err != nil {
		return nil, err
	}
	tree, err := store.Tree(hashes(commit)[0])
	if err != nil {
		return nil, err
	}
	var traced *tracedTree
	err = untilFetched(tree, func() { traced = traceSkills(ctx, tree) }, func(ids []gitwire.Hash) error {
		return load(strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", "\n"))
	})
	return traced.paths, err
}

// loadObjects copies objects, given a line each, from the clone to the store. git first fetches those that it lacks.
func (j *job) loadObjects(ctx context.Context, dir, ids string, store *gitwire.Store) error {
	return giterr.Retry(ctx, func() error {
		pack, out := io.Pipe()
		read := make(chan error, 1)
		go func() {
			err := store.ReadPack(ctx, pack)
			_, _ = io.Copy(io.Discard, pack) // so that git can end
			read <- err
		}()
		call := j.call(dir, "pack-objects", "--quiet", "--stdout", "--window=0", "--compression=0")
		call.Stdin, call.Stdout = strings.NewReader(ids+"\n"), out
		_, err := j.runGit(ctx, call)
		out.Close()
		if readErr := <-read; err == nil {
			return readErr
		}
		return err
	})
}

// A tracedTree notes the files and links that are read. Use it from one goroutine.
type tracedTree struct {
	*gitwire.Tree
	paths, linkTargets []string
}

func (t *tracedTree) Open(name string) (fs.File, error) {
	if info, err := t.Lstat(name); err == nil && !info.IsDir() {
		t.paths = append(t.paths, name)
	}
	return t.Tree.Open(name)
}

func (t *tracedTree) ReadLink(name string) (string, error) {
	target, err := t.Tree.ReadLink(name)
	t.paths, t.linkTargets = append(t.paths, name), append(t.linkTargets, path.Join(path.Dir(name), target))
	return target, err
}

func traceSkills(ctx context.Context, tree *gitwire.Tree) *tracedTree {
	traced := &tracedTree{Tree: tree}
	files := skillfs.NewTree(traced)
	files.Committed = true
	reader := skillfs.NewReader(files)
	for _, main := range scan.FindInRepo(traced) {
		folder, err := reader.Locate(main)
		if err != nil {
			continue // the scan of the checkout says what is wrong
		}
		if folder.Dir == "." { // all of the repository would be its files
			traced.paths = append(traced.paths, "assets", "references", "scripts")
			continue
		}
		traced.paths = append(traced.paths, folder.Dir, folder.Main)
		if listing, err := reader.List(ctx, folder, skillfs.Options{Outside: true}); err == nil {
			for _, file := range slices.Concat(listing.Files, listing.Outside) {
				traced.paths = append(traced.paths, file.Real)
			}
		}
	}
	traced.paths = append(traced.paths, traced.skillSubmodules()...)
	return traced
}

// skillSubmodules returns the submodules that may hold skills, or that the links so far lead into.
func (t *tracedTree) skillSubmodules() []string {
	order := scan.NewOrder(t.Tree)
	return slices.DeleteFunc(t.Submodules(), func(dir string) bool {
		isLinked := slices.ContainsFunc(t.linkTargets, func(target string) bool { return skillfs.Within(target, dir) })
		return !isLinked && !order.SearchesSubmodule(dir)
	})
}

// checkSparsePaths only warns, since a directory that was renamed upstream must not stop every start.
func (j *job) checkSparsePaths(dir string) {
	for _, name := range j.repo.Sparse {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			j.warn(skills.CodeInvalidSpec, name, "--sparse names a path that this revision does not have")
		}
	}
}

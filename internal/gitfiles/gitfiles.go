// Package gitfiles tells which files of a work tree git tracks, and which the
// user ignores everywhere. It reads git's own files, and so runs no program in a
// repo that it does not trust.
package gitfiles

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// Reader is a skills.Git. It reads each file when that is first needed.
type Reader struct {
	userExcludes func() string

	mu      sync.Mutex
	indexes map[string]trackedFiles // by work tree
}

// trackedFiles is the sorted paths of an index, and the file that they came from.
type trackedFiles struct {
	from  os.FileInfo
	paths []string
}

// New returns a reader for the user with this home directory.
func New(home string) *Reader {
	return &Reader{userExcludes: sync.OnceValue(func() string { return userExcludes(home) }), indexes: map[string]trackedFiles{}}
}

// userExcludes reads core.excludesFile, or the file that is its default.
func userExcludes(home string) string {
	if home == "" {
		return "" // the paths would start in the current directory
	}
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	name := filepath.Join(dir, "ignore")
	for _, file := range []string{filepath.Join(dir, "config"), cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig"))} {
		settings := config.New()
		_ = config.NewDecoder(strings.NewReader(readGitFile(file))).Decode(settings) // what comes before a fault applies
		name = cmp.Or(settings.Section("core").Option("excludesfile"), name)
	}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(home, rest)
	}
	return readGitFile(name)
}

// maxGitFileSize bounds the small files that git keeps beside its index.
const maxGitFileSize = 1 << 20

// readGitFile returns "" for a file that is missing, as most of these are.
func readGitFile(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxGitFileSize {
		return ""
	}
	data, _ := os.ReadFile(name)
	return string(data)
}

// gitDir follows the .git file of a submodule or a linked work tree.
func gitDir(workTree string) string {
	dotGit := filepath.Join(workTree, ".git")
	if target, ok := strings.CutPrefix(readGitFile(dotGit), "gitdir:"); ok {
		return pathFrom(workTree, target)
	}
	return dotGit
}

func pathFrom(dir, name string) string {
	if name = strings.TrimSpace(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Excludes implements skills.Git.
func (g *Reader) Excludes(workTree string) string {
	dir := gitDir(workTree)
	if dir == filepath.Join(workTree, ".git") {
		return g.userExcludes() // the scan reads this repo's own
	}
	common := pathFrom(dir, readGitFile(filepath.Join(dir, "commondir")))
	return g.userExcludes() + "\n" + readGitFile(filepath.Join(common, "info", "exclude"))
}

// Tracks implements skills.Git.
func (g *Reader) Tracks(workTree, name string) bool {
	paths := g.tracked(workTree)
	if _, found := slices.BinarySearch(paths, name); found {
		return true
	}
	at, _ := slices.BinarySearch(paths, name+"/")
	return at < len(paths) && strings.HasPrefix(paths[at], name+"/")
}

// tracked reads the index again only after git has replaced it.
func (g *Reader) tracked(workTree string) []string {
	name := filepath.Join(gitDir(workTree), "index")
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	known := g.indexes[workTree]
	if known.from == nil || !os.SameFile(known.from, info) || !known.from.ModTime().Equal(info.ModTime()) || known.from.Size() != info.Size() {
		known = trackedFiles{info, readIndex(name)}
		g.indexes[workTree] = known
	}
	return known.paths
}

// readIndex returns the paths that it can read. One that it misses stays ignored.
func readIndex(name string) []string {
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	var decoded index.Index
	// The entries come first. What go-git refuses after them, such as the
	// extension of a sparse index or a skipped checksum, does not spoil them.
	_ = index.NewDecoder(file).Decode(&decoded)
	paths := make([]string, len(decoded.Entries))
	for i, entry := range decoded.Entries {
		paths[i] = entry.Name
	}
	slices.Sort(paths)
	return paths
}

package cli

import (
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// directorySource is what a publish records of a directory.
type directorySource struct {
	name, commit string
	// repo is the checkout's origin, unless that is a path, which subscribers are not told.
	repo string
}

// describeDirectory names a directory in a checkout by its origin, as acme/kit or acme/kit:skills,
// so that every clone is the same source. Any other is named by its absolute path.
func describeDirectory(host githost.Config, dir string) (directorySource, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return directorySource{}, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return directorySource{}, err
	}
	source := directorySource{name: strings.ToValidUTF8(dir, "?")}
	root := skillfs.WorkTree(dir)
	if root == "" {
		return source, nil
	}
	source.commit = headCommit(root)
	origin, err := host.Repo(originURL(root))
	if err != nil {
		return source, nil // it has none
	}
	originName := origin.URL
	if !origin.IsLocal() {
		originName, source.repo = origin.Name, origin.Name // it never holds a password
	}
	below := strings.Trim(filepath.ToSlash(strings.TrimPrefix(dir, root)), "/")
	source.name = strings.TrimSuffix(originName+":"+strings.ToValidUTF8(below, "?"), ":")
	return source, nil
}

func originURL(root string) string {
	settings, _ := gitconfig.LoadFor(gitconfig.Env{}, root) // what could be read will do
	return settings.Get("remote.origin.url")
}

// headCommit is empty if the checkout has no commit yet.
func headCommit(root string) string {
	gitDir, commonDir := gitconfig.GitDirs(root)
	head := strings.TrimSpace(gitconfig.ReadFile(filepath.Join(gitDir, "HEAD")))
	if plumbing.IsHash(head) {
		return head
	}
	branch := plumbing.ReferenceName(strings.TrimPrefix(head, "ref: "))
	ref, err := storer.ResolveReference(filesystem.NewStorage(osfs.New(commonDir), nil), branch)
	if err != nil {
		return ""
	}
	return ref.Hash().String()
}

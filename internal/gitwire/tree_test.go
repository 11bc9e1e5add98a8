package gitwire

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

func put(store *Store, kind plumbing.ObjectType, text string) Hash {
	id, _ := store.add(kind, int64(len(text)), func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
	return id
}

func row(mode, name string, id Hash) string { return mode + " " + name + "\x00" + string(id[:]) }

func treeOf(store *Store, root string) (*Tree, error) {
	return store.Tree(put(store, plumbing.CommitObject,
		fmt.Sprintf("tree %s\n", put(store, plumbing.TreeObject, root))))
}

func TestTreeIsAFileSystem(t *testing.T) {
	host := gittest.Start(t, gittest.Options{})
	commit, _ := ParseHash(host.Push("acme/kit", gittest.Commit{
		Files: gittest.Files{"a/b.txt": "B", "a.txt": "A", "a-z/é": ""}, Executables: gittest.Files{"go.sh": "go"},
	}))
	config := gitremote.Config{Base: host.URL, Env: gittest.Environ()}
	repo, _ := config.Repo("acme/kit")
	remote, err := Open(t.Context(), config, repo, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer remote.Close()
	store := newStore(t)
	tree, err := remote.FetchTree(t.Context(), commit, store)
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"a/b.txt", "a.txt", "a-z/é", "go.sh"}
	for _, name := range names {
		if _, err := fs.ReadFile(tree, name); !errors.Is(err, ErrNotFetched) {
			t.Errorf("%s before its blob: %v", name, err)
		}
	}
	_, missing := tree.Take()
	if err := remote.FetchBlobs(t.Context(), commit, missing, store); err != nil {
		t.Fatal(err)
	}
	if err := fstest.TestFS(tree, names...); err != nil {
		t.Error(err)
	}
	if err := remote.FetchBlobs(t.Context(), commit, []Hash{blobID("absent")}, store); err == nil {
		t.Error("a blob that the host lacks gave no error")
	}
}

func TestUnsafeNamesAreHidden(t *testing.T) {
	store := newStore(t)
	file := put(store, plumbing.BlobObject, "x")
	unsafe := []string{"", ".", "..", ".. ", ".git", ".GIT", ".git.", ".git::$INDEX_ALLOCATION", "GIT~1", ".g\u200cit",
		"/etc/x", "a/b", `..\x`, "\xff", strings.Repeat("n", 256)}
	root := row("100644", ".github", file) + row("100664", "twice", file) + row("120000", "twice", file)
	for _, name := range unsafe {
		root += row("100644", name, file)
	}
	tree, err := treeOf(store, root)
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := tree.ReadDir(".")
	if len(entries) != 2 || !entries[1].Type().IsRegular() || !slices.Equal(tree.root.UnsafeNames(), unsafe) {
		t.Errorf("got %v, and hid %q", entries, tree.root.UnsafeNames())
	}
}

func TestTreeLimits(t *testing.T) {
	nest := func(width, depth int) error {
		store := newStore(t)
		text := row("100644", "f", blobID(""))
		for range depth {
			id := put(store, plumbing.TreeObject, text)
			text = ""
			for i := range width {
				text += row("40000", fmt.Sprint("d", i), id)
			}
		}
		_, err := treeOf(store, text)
		return err
	}
	if err := errors.Join(nest(1, MaxDepth), nest(999, 2)); err != nil {
		t.Errorf("within the limits: %v", err)
	}
	for _, err := range []error{nest(1, MaxDepth+1), nest(1000, 2), nest(10, 30)} {
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("past the limits: %v", err)
		}
	}
}

func FuzzTree(f *testing.F) {
	f.Add(row("120000", "link", blobID("link"))+row("100755", "x", blobID("link"))+row("160000", "sub", blobID("")),
		"link")
	f.Add(row("120000", "link", blobID("../x")), "../x")
	f.Fuzz(func(t *testing.T, root, blob string) {
		store := newStore(t)
		put(store, plumbing.BlobObject, blob)
		tree, err := treeOf(store, root)
		if err != nil {
			return
		}
		_ = fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
			source, _, resolveErr := (&skillfs.Tree{FS: tree}).Resolve(".", name)
			if !fs.ValidPath(name) || resolveErr == nil && !fs.ValidPath(source) {
				t.Errorf("the path %q leads to %q", name, source)
			}
			_, _ = fs.ReadFile(tree, name)
			return err
		})
	})
}

package environment

import (
	"encoding/hex"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/gitwire"
)

// A repository is a git directory, read and written by go-git's storage. go-git's
// main package is not used: it would link its own transports, SSH and OpenPGP.
type repository struct {
	*filesystem.Storage
	gitDir string
}

func openRepository(gitDir string) repository {
	// Without a threshold, go-git holds each file in memory.
	options := filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: 8 << 20}
	return repository{filesystem.NewStorageWithOptions(osfs.New(gitDir), cache.NewObjectLRUDefault(), options), gitDir}
}

// refs returns the repository's refs with the HEAD in gitDir, and the name of the ref that HEAD stands for.
func (r repository) refs(gitDir string) (known refs, head string, err error) {
	headText := strings.TrimSpace(gitconfig.ReadFile(filepath.Join(gitDir, "HEAD")))
	if headText == "" {
		return nil, "", errors.New("it is not a git repository")
	}
	all, err := r.IterReferences()
	if err != nil {
		return nil, "", err
	}
	known = refs{}
	err = all.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference && ref.Name() != plumbing.HEAD && ref.Name().Validate() == nil {
			known[ref.Name().String()] = ref.Hash().String()
		}
		return nil
	})
	head, isSymbolic := strings.CutPrefix(headText, "ref: ")
	if !isSymbolic {
		head, known["HEAD"] = "HEAD", headText
	} else if commit, found := known[head]; found {
		known["HEAD"] = commit
	}
	return known, head, err
}

// resolve finds the commit of a ref, or of head for "". It has none in an empty repository.
func (r repository) resolve(known refs, head, ref string) (t target, err error) {
	t, found := known.find(ref)
	switch {
	case ref == "":
		if t, err = known.findDefault(head); err != nil || t.commit == "" {
			return t, err
		}
	case !found && mayBeHash(ref):
		t.commit = r.expand(strings.ToLower(ref))
	}
	for id := plumbing.NewHash(t.commit); ; {
		kind, data, err := r.read(id)
		switch {
		case err == nil && kind == plumbing.CommitObject:
			return target{t.name, id.String()}, nil
		case err != nil || kind != plumbing.TagObject:
			return t, errNoRef(ref)
		}
		id, _ = gitwire.Referent(data)
	}
}

// expand returns the only object id that starts with prefix, or "".
func (r repository) expand(prefix string) string {
	wholeBytes, _ := hex.DecodeString(prefix[:len(prefix)/2*2])
	ids, _ := r.HashesWithPrefix(wholeBytes)
	ids = slices.DeleteFunc(ids, func(id plumbing.Hash) bool { return !strings.HasPrefix(id.String(), prefix) })
	if len(gitwire.Unique(ids)) != 1 {
		return ""
	}
	return ids[0].String()
}

func (r repository) open(id plumbing.Hash) (plumbing.ObjectType, io.ReadCloser, error) {
	object, err := r.EncodedObject(plumbing.AnyObject, id)
	if err != nil {
		return 0, nil, err
	}
	content, err := object.Reader()
	return object.Type(), content, err
}

func (r repository) read(id plumbing.Hash) (plumbing.ObjectType, []byte, error) {
	kind, content, err := r.open(id)
	if err != nil {
		return 0, nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return kind, data, err
}

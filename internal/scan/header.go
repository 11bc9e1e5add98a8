package scan

import (
	"cmp"
	"errors"
	"io/fs"
	"path"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Header is what decides whether a spec selects a skill.
type Header struct {
	// Name is "" for a file that is no skill, but a page about skills.
	Name string
	// Internal is true for metadata.internal, which "*" leaves out.
	Internal bool
}

// ReadHeader reads the SKILL.md at this path in a git tree, and none of the skill's other files.
// The error is a [*problem.Error], or wraps [skillfs.ErrNotFetched].
func ReadHeader(fsys fs.FS, main, repo string) (Header, error) {
	tree := skillfs.NewTree(fsys)
	tree.Committed = true
	folder, err := skillfs.NewReader(tree).Locate(main)
	if err != nil {
		return Header{}, err
	}
	raw, _, err := tree.Read(folder.Main)
	if err != nil && problem.CodeOf(err) != problem.TooLarge {
		err = problem.Errorf(problem.InvalidSkill, "the skill cannot be read: %w", skillfs.Cause(err))
	}
	if err != nil {
		return Header{}, err
	}
	doc, err := (&parser{repo: repo}).parseMain(folder, raw, 0)
	if errors.Is(err, errNotASkill) {
		return Header{}, nil
	}
	if err != nil {
		return Header{}, err
	}
	return Header{Name: doc.Name, Internal: doc.Internal}, nil
}

var (
	errNotASkill = errors.New("a page about skills, not a skill")
	// errTextLink says that the tree now takes SKILL.md for a link, so that the skill must be located again.
	errTextLink = errors.New("the file stands for a link")
)

// parseMain parses a skill's SKILL.md, and decides whether it is one.
func (p *parser) parseMain(folder *skillfs.Folder, raw string, sum uint64) (*document.Document, error) {
	tree := folder.Tree
	if skillfs.IsLinkToMarkdown(raw) {
		if tree.Committed {
			return nil, problem.Errorf(problem.BadLink,
				"the file holds only the path %s, so a link was committed as a plain file; commit the link itself", raw)
		}
		tree.AddTextLink(folder.Main)
		return nil, errTextLink
	}
	dirName := path.Base(path.Dir(folder.Path))
	if dirName == "." {
		dirName = path.Base(cmp.Or(p.repo, tree.Root))
	}
	doc, err := p.parse(raw, sum, dirName)
	has := func(faults ...document.FaultKind) bool { return err == nil && doc.HasFault(faults...) }

	isForeign := !skillfs.Within(folder.Main, tree.Root) && !skillfs.Within(folder.Main, folder.Dir)
	isNotes := path.Base(folder.Main) != document.FileName && has(document.FaultNoHeader, document.FaultNoDescription)
	if isForeign && isNotes {
		return nil, skillfs.LinkError(folder.Path, skillfs.ErrLinkLeaves)
	}
	if path.Base(folder.Path) == document.FileName {
		return doc, err
	}
	// Documentation has pages called skill.md, so that spelling must prove itself.
	_, inProvider := providerTier(folder.Path)
	isComplete := err == nil && !has(document.FaultNoName, document.FaultNoDescription)
	if has(document.FaultNoHeader) || !inProvider && !isComplete {
		return nil, errNotASkill
	}
	return doc, err
}

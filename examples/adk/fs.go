// Package adk gives the skills of a [skills.Manager] to an agent built with
// google/adk-go, as the file system that its skill source reads:
//
//	toolset, err := skilltoolset.New(ctx, skilltoolset.Config{
//		Source: skill.NewFileSystemSource(adk.FS(ctx, run.Skills(), skills.Filter{})),
//	})
//
// That source fails the whole listing over one skill with an unknown
// frontmatter field, a long description or a name unlike its directory. This
// file system shows every skill in the form that it accepts. The package does
// not import adk-go, so it ties you to no version. Copy it into your harness.
package adk

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/skills"
)

// FS returns a read-only file system with a directory for each skill that
// passes the filter and that a model may invoke. It asks the manager at every
// Open, so reloads and revocations apply at once; for the same reason, do not
// wrap the source in one that preloads. ctx is used for all reads. A directory
// listing gives names only: stat a file to learn its size.
func FS(ctx context.Context, manager *skills.Manager, filter skills.Filter) fs.FS {
	filter.ForModel = true
	return &skillFS{ctx: ctx, manager: manager, filter: filter}
}

type skillFS struct {
	ctx     context.Context
	manager *skills.Manager
	filter  skills.Filter
	// names maps each directory name that a listing had to invent to the skill's.
	names sync.Map
}

func (f *skillFS) Open(name string) (fs.File, error) {
	view := f.manager.View(f.ctx, f.filter)
	if name == "." {
		return f.root(view).Open(name)
	}
	dir, file, _ := strings.Cut(name, "/")
	wanted := dir
	if original, ok := f.names.Load(dir); ok {
		wanted = original.(string)
	}
	skill, err := view.Get(wanted)
	if err != nil || strictName(skill.Name) != dir || !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	tree, err := f.tree(skill, dir, file)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return tree.Open(name)
}

func (f *skillFS) root(view *skills.View) fstest.MapFS {
	root := fstest.MapFS{}
	for skill := range view.All() {
		dir := strictName(skill.Name)
		root[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o555}
		if dir != skills.FoldName(skill.Name) {
			f.names.Store(dir, skill.Name)
		}
	}
	return root
}

// tree returns as much of a skill as it takes to open one of its files or
// directories. Only the file itself is read.
func (f *skillFS) tree(skill skills.Skill, dir, wanted string) (fs.FS, error) {
	doc, err := skill.Content.Document(f.ctx)
	if err != nil {
		return nil, fs.ErrNotExist // ADK then skips this skill, and lists the others
	}
	tree := fstest.MapFS{dir + "/" + skills.MainFile: {Data: strictDocument(dir, doc), Mode: 0o444}}
	if wanted == skills.MainFile {
		return tree, nil
	}
	files, err := skill.Content.Files(f.ctx)
	for _, file := range files {
		if file.Path == skills.MainFile {
			continue
		}
		entry := &fstest.MapFile{Mode: 0o444}
		if file.Path == wanted {
			entry.Data, err = f.read(skill, wanted)
		}
		tree[dir+"/"+file.Path] = entry
	}
	return tree, err
}

func (f *skillFS) read(skill skills.Skill, name string) ([]byte, error) {
	file, err := skill.Content.Open(f.ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

package archive

import (
	"io/fs"
	"path"
)

// Size returns how many bytes the whole archive unpacks to.
func (a *FS) Size() int64 { return a.size }

// Len returns how many entries the whole archive has.
func (a *FS) Len() int { return a.members }

// In returns the same files in a directory of this name, which is then all that the root holds.
func (a *FS) In(name string) *FS {
	moved := *a
	top := &node{path: ".", mode: fs.ModeDir}
	moved.root, moved.nodes = "", map[string]*node{".": top}
	top.children = []*node{moved.adopt(a.nodes[path.Join(a.root, ".")], name)}
	return &moved
}

// adopt copies a node and all below it to a new path.
func (a *FS) adopt(old *node, newPath string) *node {
	n := *old
	n.path, n.children = newPath, nil
	for _, child := range old.children {
		n.children = append(n.children, a.adopt(child, newPath+"/"+child.Name()))
	}
	a.nodes[newPath] = &n
	return &n
}

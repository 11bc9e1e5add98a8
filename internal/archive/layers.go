package archive

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

const (
	// A whiteout deletes a name of the layers below, and an opaque one all that they have in its directory.
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"

	// emptyTarBytes is the size of a layer that changes nothing: the two blocks of zeros that end a tar.
	emptyTarBytes = 1024

	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxZstdWindow is the most that the zstd program takes without a flag.
	maxZstdWindow = 128 << 20
)

// Layers stacks the layers of an OCI image, lowest first. The limits of one archive hold for all together.
type Layers struct {
	merged   *FS
	unpacked Spool
	// dir is where the image's root lies in merged.
	dir string
}

// NewLayers returns an empty image, whose root is the directory dir of its file system.
func NewLayers(dir string, unpacked Spool) *Layers {
	return &Layers{merged: newFS(), unpacked: unpacked, dir: dir}
}

// FS returns the image, which can be read while its layers and its spool are open.
func (l *Layers) FS() *FS { return l.merged }

// Size is the number of bytes that the layers have unpacked to.
func (l *Layers) Size() int64 { return l.merged.size }

// Add applies a layer in a format that [Open] reads, or a tar with zstd. After [ErrFormat] the image is as it was.
func (l *Layers) Add(file *io.SectionReader) error {
	return l.apply(func(layer *FS) error { return layer.read(file, l.unpacked) })
}

// AddFile applies a layer that is one file, as oras and podman push them.
func (l *Layers) AddFile(name string, content *io.SectionReader) error {
	return l.apply(func(layer *FS) error {
		n, err := layer.add(member{name: name, mode: 0o644, size: content.Size()})
		if err == nil {
			n.open = opener(content)
		}
		return err
	})
}

func (l *Layers) apply(read func(layer *FS) error) error {
	layer := newFS()
	layer.isLayer, layer.claimed = true, l.merged.claimed
	if err := read(layer); err != nil {
		return err
	}
	l.merged.claimed = layer.claimed
	return l.merged.overlay(l.dir, layer.nodes["."])
}

// Unwrap moves up what the image's root holds, if that is one directory and no file.
func (l *Layers) Unwrap() error {
	root := l.merged.nodes[l.dir]
	if root == nil || len(root.children) != 1 || !root.children[0].IsDir() {
		return nil
	}
	unwrapped := newFS()
	unwrapped.claimed = l.merged.claimed
	l.merged = unwrapped
	return unwrapped.overlay(l.dir, root.children[0])
}

// overlay puts what a layer's directory holds into the directory of this name.
func (a *FS) overlay(name string, upper *node) error {
	dir, err := a.directory(name)
	if err != nil {
		return err
	}
	a.hide(dir, upper)
	for _, child := range upper.children {
		placed := *child
		placed.path = path.Join(name, child.Name())
		switch {
		case strings.HasPrefix(child.Name(), whiteoutPrefix):
		case child.IsDir():
			err = a.overlay(placed.path, child)
		default:
			err = a.insert(&placed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hide removes from dir what upper deletes or replaces. Only two directories merge.
func (a *FS) hide(dir, upper *node) {
	above := make(map[string]*node, len(upper.children))
	for _, child := range upper.children {
		above[child.Name()] = child
	}
	dir.children = slices.DeleteFunc(dir.children, func(lower *node) bool {
		same := above[lower.Name()]
		isDeleted := above[opaqueWhiteout] != nil || above[whiteoutPrefix+lower.Name()] != nil
		isReplaced := same != nil && (!same.IsDir() || !lower.IsDir())
		if isDeleted || isReplaced {
			a.forget(lower)
		}
		return isDeleted || isReplaced
	})
}

func (a *FS) forget(n *node) {
	delete(a.nodes, n.path)
	for _, child := range n.children {
		a.forget(child)
	}
}

// linkInLayer refuses no link, since a base image has many that no skill uses. Package skillfs judges the others.
func (a *FS) linkInLayer(n *node, m member) {
	n.target = slashed(m.target)
	if !m.isHardLink && !strings.HasPrefix(n.target, "/") {
		return
	}
	fromRoot := path.Join(".", path.Clean("/"+n.target))
	n.target = skillfs.Relative(fromRoot, path.Dir(n.path))
	// A hard link outlasts a later layer's change to its other name.
	if file := a.nodes[fromRoot]; m.isHardLink && file != nil && file.mode.Type() != fs.ModeSymlink && !file.IsDir() {
		n.mode, n.size, n.open, n.target = file.mode, file.size, file.open, ""
	}
}

func (a *FS) addZstd(file io.Reader, unpacked Spool) error {
	stream, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return err
	}
	defer stream.Close()
	return a.addTar(stream, false, unpacked)
}

package scan

import (
	"context"
	"hash/maphash"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Content reads a scanned skill: SKILL.md as the scan found it, and the other
// files as they are now. It is a [skillfs.Lister], and safe for concurrent use.
type Content struct {
	Folder *skillfs.Folder
	main   mainFile
	files  filesSource
}

// mainFile is SKILL.md as a scan read it.
type mainFile struct {
	doc *document.Document
	// textDropped is true if doc is only a summary.
	textDropped bool
	// sum stands for the bytes, within this process, and sumWithoutCR for all but the carriage returns.
	sum, sumWithoutCR uint64

	stamp      skillfs.Stamp
	executable bool
}

var sumSeed = maphash.MakeSeed()

// readMain reads SKILL.md, and parses it unless it is as last had it. last may be nil.
func (c *Content) readMain(p *parser, last *Content) error {
	readAt := time.Now()
	raw, info, err := c.Folder.Tree.Read(c.Folder.Main)
	if err != nil {
		return err
	}
	c.main = mainFile{
		sum:   maphash.String(sumSeed, raw),
		stamp: skillfs.StampOf(info, readAt), executable: skillfs.IsExecutable(info.Mode()),
	}
	c.main.sumWithoutCR = c.main.sum
	if strings.Contains(raw, "\r") {
		c.main.sumWithoutCR = maphash.String(sumSeed, strings.ReplaceAll(raw, "\r", ""))
	}
	if last != nil && last.main.sum == c.main.sum {
		c.main.doc, c.main.textDropped = last.main.doc, last.main.textDropped
		return nil
	}
	c.main.textDropped = p.dropsTexts
	c.main.doc, err = p.parseMain(c.Folder, raw, c.main.sum)
	return err
}

// isUntouched reports whether SKILL.md is sure to be as it was read.
func (c *Content) isUntouched() bool {
	if !c.Folder.Tree.OnDisk() {
		return false
	}
	info, err := fs.Stat(c.Folder.Tree.FS, c.Folder.Main)
	return err == nil && c.main.stamp.Matches(info)
}

// MainDiffers reports, without reading, whether two SKILL.md files surely differ in more than line endings.
func (c *Content) MainDiffers(other *Content) bool {
	return c.main.sumWithoutCR != other.main.sumWithoutCR
}

// Summary returns the document's name, description and the like. It may lack the text.
func (c *Content) Summary() *document.Document { return c.main.doc }

// Document returns the parsed SKILL.md.
func (c *Content) Document(ctx context.Context) (*document.Document, error) {
	if !c.main.textDropped {
		return c.main.doc, nil
	}
	return c.rereadMain(ctx)
}

// SearchText returns the body of SKILL.md.
func (c *Content) SearchText(context.Context) string {
	if !c.main.textDropped {
		return c.main.doc.Body
	}
	// A file that cannot be read now is still found by its name and description.
	raw, _ := c.Folder.ReadMain()
	return document.BodyOf(raw)
}

// List implements [skillfs.Lister].
func (c *Content) List(ctx context.Context, options skillfs.Options) (*skillfs.Listing, error) {
	reader, err := c.reader(ctx, options.Withhold != nil)
	if err != nil {
		return nil, err
	}
	listing, err := reader.List(ctx, c.Folder, options)
	if err != nil {
		return nil, err
	}
	for i := range listing.Files {
		c.describeAsScanned(&listing.Files[i])
	}
	return listing, nil
}

// Find implements [skillfs.Lister].
func (c *Content) Find(ctx context.Context, name string) (skillfs.File, error) {
	options := skillfs.Options{Outside: true, Owners: true}
	reader, err := c.reader(ctx, true)
	if err != nil {
		return skillfs.File{}, err
	}
	file, err := reader.Find(ctx, c.Folder, name, options)
	c.describeAsScanned(&file)
	return file, err
}

// describeAsScanned makes the entry of SKILL.md agree with the text that Open gives.
func (c *Content) describeAsScanned(file *skillfs.File) {
	if file.Path == document.FileName {
		file.Size, file.Executable, file.ModTime = c.main.stamp.Size, c.main.executable, c.main.stamp.ModTime
	}
}

// Open opens one of the skill's own files.
func (c *Content) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name == document.FileName {
		doc, err := c.Document(ctx)
		if err != nil {
			return nil, err
		}
		return io.NopCloser(strings.NewReader(doc.Raw)), nil
	}
	reader, err := c.reader(ctx, false)
	if err != nil {
		return nil, err
	}
	file, err := reader.Find(ctx, c.Folder, name, skillfs.Options{})
	if err != nil {
		return nil, err
	}
	return file.Open()
}

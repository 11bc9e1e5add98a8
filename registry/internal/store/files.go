package store

import (
	"cmp"
	"crypto/sha256"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

// PartSize bounds one row of a file's bytes. Both drivers copy a value several times, so a whole
// file in one row would take several times its size in memory.
const PartSize = 1 << 20

// File is one file of a revision. A file outside the skill's folder has a Path that begins with "../".
type File struct {
	Path       string
	Size       int64
	Executable bool
	// Owners are the other skills that the file belongs to.
	Owners []feed.Owner
	// Hash is the SHA-256 of the bytes, under which a workspace stores them once.
	Hash []byte
	// Open reads a file that is not stored yet, as often as needed. It is nil for a stored one.
	Open func() (io.ReadCloser, error)
}

// A buffer for each file would be several times the size of a usual skill.
type copyBuffer [32 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// NewFile reads a file once, for its size and hash. It must read the same until it is stored.
func NewFile(path string, executable bool, open func() (io.ReadCloser, error)) (File, error) {
	content, err := open()
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	sum := sha256.New()
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	size, err := io.CopyBuffer(sum, content, buffer[:])
	return File{Path: path, Size: size, Executable: executable, Hash: sum.Sum(nil), Open: open}, err
}

// TextFile returns a file that is in memory.
func TextFile(path, text string) File {
	sum := sha256.Sum256([]byte(text))
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	return File{Path: path, Size: int64(len(text)), Hash: sum[:], Open: open}
}

// Parts returns how many parts hold the file.
func (f File) Parts() int { return int((f.Size + PartSize - 1) / PartSize) }

// SortFiles orders files by path. SQL cannot do it, because the two databases collate differently.
func SortFiles(files []File) {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// FindFile returns the file at a path, or nil.
func FindFile(files []File, path string) *File {
	if at := slices.IndexFunc(files, func(f File) bool { return f.Path == path }); at >= 0 {
		return &files[at]
	}
	return nil
}

func fileColumns(f *File) []any {
	return []any{&f.Path, &f.Size, &f.Executable, asJSON{&f.Owners}, &f.Hash}
}

const (
	fileColumnNames = `f.path, f.size, f.executable, f.owners, f.hash`
	// ofRevision takes a workspace, a skill and a revision.
	ofRevision = ` WHERE f.workspace_id = $1 AND f.skill_id = $2 AND f.revision = $3`
	// currentFiles joins each skill to the files of its latest revision.
	currentFiles = ` FROM skills s JOIN revision_files f ON f.skill_id = s.id AND f.revision = s.revision `
	withBlobs    = ` LEFT JOIN blobs b ON b.hash = f.hash AND b.workspace_id = f.workspace_id `
)

// FileList describes the files of a revision, by path.
func (t *Tx) FileList(skillID string, revision int64) ([]File, error) {
	list, err := all(t, fileColumns, `SELECT `+fileColumnNames+` FROM revision_files f`+ofRevision,
		t.workspace, skillID, revision)
	SortFiles(list)
	return list, err
}

// FilesAndText is FileList with the revision's SKILL.md, in one query.
func (t *Tx) FilesAndText(skillID string, revision int64) (list []File, text string, err error) {
	type row struct {
		File
		part int
		text string
	}
	columns := func(r *row) []any { return append(fileColumns(&r.File), &r.part, &r.text) }
	rows, err := all(t, columns, `SELECT `+fileColumnNames+`, COALESCE(b.part, 0), COALESCE(b.data, '')
		FROM revision_files f`+withBlobs+`AND f.path = '`+skills.MainFile+`'`+ofRevision,
		t.workspace, skillID, revision)
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.part-b.part) })
	for _, r := range rows {
		if r.part == 0 {
			list = append(list, r.File)
		}
		text += r.text
	}
	return list, text, err
}

// Files returns the current files of each of the skills with their bytes, by path.
func (t *Tx) Files(skillIDs []string) (map[string][]feed.File, error) {
	if len(skillIDs) == 0 {
		return nil, nil
	}
	type row struct {
		feed.File
		skillID string
		part    int
	}
	columns := func(r *row) []any {
		return []any{&r.skillID, &r.Path, &r.Executable, asJSON{&r.Owners}, &r.part, &r.Data}
	}
	rows, err := all(t, columns, `SELECT s.id, f.path, f.executable, f.owners, COALESCE(b.part, 0), b.data`+
		currentFiles+withBlobs+`WHERE s.workspace_id = $1 AND s.id `+t.db.inList("$2"), t.workspace, asJSON{skillIDs})
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.part-b.part) })
	files := make(map[string][]feed.File, len(skillIDs))
	for _, r := range rows {
		list := files[r.skillID]
		if r.part > 0 {
			list[len(list)-1].Data = append(list[len(list)-1].Data, r.Data...)
			continue
		}
		if r.Data == nil {
			r.Data = []byte{}
		}
		files[r.skillID] = append(list, r.File)
	}
	return files, err
}

// FilePart returns one of a stored file's parts, from 0. A part never changes, so a reader needs no
// snapshot; but a purge can remove it, which gives the error "not_found".
func (t *Tx) FilePart(f File, part int) ([]byte, error) {
	data, err := one(t, single[[]byte], `SELECT data FROM blobs WHERE hash = $1 AND workspace_id = $2 AND part = $3`,
		f.Hash, t.workspace, part)
	if err != nil {
		return nil, err
	}
	if data == nil {
		return nil, skills.Errorf(skills.CodeNotFound, "the file %q has been purged", f.Path)
	}
	return *data, nil
}

// ReadFile returns a whole stored file.
func (t *Tx) ReadFile(f File) ([]byte, error) {
	data := make([]byte, 0, f.Size)
	for part := range f.Parts() {
		next, err := t.FilePart(f, part)
		if err != nil {
			return nil, err
		}
		data = append(data, next...)
	}
	return data, nil
}

// addFile adds a file to a revision, and stores its bytes unless the workspace has them.
func (t *Tx) addFile(skillID string, revision int64, f File) error {
	err := t.exec(`INSERT INTO revision_files (workspace_id, skill_id, revision, path, size, executable, owners, hash)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, append([]any{t.workspace, skillID, revision}, fileColumns(&f)...)...)
	if err != nil || f.Open == nil || t.discarded {
		return err
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	buffer := make([]byte, min(f.Size, PartSize))
	for part := range f.Parts() {
		data := buffer[:min(f.Size-int64(part)*PartSize, PartSize)]
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		added, err := t.execCount(`INSERT INTO blobs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			f.Hash, t.workspace, part, data)
		if added == 0 {
			return err
		}
	}
	return nil
}

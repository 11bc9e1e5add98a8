package gitwire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// An archive is archiveHeader and then, for each object, a type byte, its size
// as a uvarint and its bytes. Unlike a pack it is not compressed, because it is
// written and read while an agent waits. Archives can be concatenated.
const archiveHeader = "skilldriver git objects 1\n"

// Save writes the objects with these ids for Load. It passes over those that the store does not hold.
func (s *Store) Save(w io.Writer, ids []Hash) error {
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.WriteString(archiveHeader) // Flush reports any error of a write.
	saved := make(map[Hash]bool, len(ids))
	for _, id := range ids {
		obj, ok := s.objects[id]
		if !ok || obj.oversize || saved[id] {
			continue
		}
		saved[id] = true
		data, err := s.read(id)
		if err != nil {
			return err
		}
		_, _ = out.Write(binary.AppendUvarint(append(out.AvailableBuffer(), byte(obj.kind)), uint64(obj.size)))
		_, _ = out.Write(data)
	}
	return out.Flush()
}

// Load adds the objects of an archive and returns their ids. After an error,
// the objects before the damage are still loaded and returned.
func (s *Store) Load(r io.Reader) ([]Hash, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	if header, _ := in.Peek(len(archiveHeader)); string(header) != archiveHeader {
		return nil, errors.New("the archive of git objects is damaged, or from another version of skilldriver")
	}
	var ids []Hash
	buffer := make([]byte, 32<<10)
	for {
		if header, _ := in.Peek(len(archiveHeader)); string(header) == archiveHeader {
			_, _ = in.Discard(len(archiveHeader))
			continue
		}
		kind, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			return ids, nil
		}
		size, err := binary.ReadUvarint(in)
		if err != nil || size > MaxObjectBytes {
			return ids, errors.New("the archive of git objects is damaged")
		}
		id, err := s.add(plumbing.ObjectType(kind), int64(size), func(w io.Writer) error {
			_, err := io.CopyBuffer(w, io.LimitReader(in, int64(size)), buffer)
			return err
		})
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
}

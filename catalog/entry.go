package catalog

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// An entry is the metadata of one skill, packed: numbers are varints, and a
// text or a list follows its length. Unpacked texts share the memory of their
// block, where the SQLite driver would allocate for each column of each skill.
// The version of the schema covers this format.

const idPrefix = "catalog:"

const (
	flagFlow = 1 << iota
	flagModelHidden
	flagUpdatedAt
)

var errDamaged = errors.New("its data is damaged; delete the file, and sync again")

// fault is what is wrong with a skill of the feed.
type fault struct {
	code    skills.Code
	message string
}

func packEntry(s *skills.Skill, f fault) []byte {
	var flags uint64
	if s.Kind == skills.KindFlowTemplate {
		flags |= flagFlow
	}
	if s.ModelHidden {
		flags |= flagModelHidden
	}
	if !s.UpdatedAt.IsZero() {
		flags |= flagUpdatedAt
	}
	out := make([]byte, 0, 128+len(s.Description))
	for _, text := range []string{s.ID, s.Name, s.Description, s.Version, s.Publisher, string(f.code), f.message} {
		out = appendText(out, text)
	}
	for _, list := range [][]string{s.Tags, s.Tools} {
		out = binary.AppendUvarint(out, uint64(len(list)))
		for _, text := range list {
			out = appendText(out, text)
		}
	}
	for _, number := range []uint64{flags, uint64(s.UpdatedAt.Unix()), uint64(s.UpdatedAt.Nanosecond())} {
		out = binary.AppendUvarint(out, number)
	}
	return out
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

// unpacker reads packed data. Past its end it gives zeros, and sets err.
type unpacker struct {
	rest string
	err  error
	// lists is spare room, so that each short list is not an allocation.
	lists []string
}

func (u *unpacker) number() uint64 {
	var number uint64
	for i := 0; i < len(u.rest) && i < binary.MaxVarintLen64; i++ {
		number |= uint64(u.rest[i]&0x7f) << (7 * i)
		if u.rest[i] < 0x80 {
			u.rest = u.rest[i+1:]
			return number
		}
	}
	u.rest, u.err = "", errDamaged
	return 0
}

// length reads the length of something whose every element takes a byte or more.
func (u *unpacker) length() int {
	n := u.number()
	if n > uint64(len(u.rest)) {
		u.rest, u.err = "", errDamaged
		return 0
	}
	return int(n)
}

func (u *unpacker) text() string {
	n := u.length()
	text := u.rest[:n]
	u.rest = u.rest[n:]
	return text
}

func (u *unpacker) list() []string {
	n := u.length()
	if n == 0 {
		return nil
	}
	if n > len(u.lists) {
		u.lists = make([]string, n)
	}
	list := u.lists[:n:n]
	u.lists = u.lists[n:]
	for i := range list {
		list[i] = u.text()
	}
	return list
}

// entry unpacks packed into s.
func (u *unpacker) entry(packed string, s *skills.Skill) fault {
	outer := u.rest
	u.rest = packed
	s.ID, s.Name, s.Description, s.Version, s.Publisher = u.text(), u.text(), u.text(), u.text(), u.text()
	f := fault{skills.Code(u.text()), u.text()}
	s.Tags, s.Tools = u.list(), u.list()
	flags, seconds, nanoseconds := u.number(), u.number(), u.number()
	s.Source, s.Kind, s.ModelHidden = skills.SourceCatalog, skills.KindKnowledge, flags&flagModelHidden != 0
	if flags&flagFlow != 0 {
		s.Kind = skills.KindFlowTemplate
	}
	if flags&flagUpdatedAt != 0 {
		s.UpdatedAt = time.Unix(int64(seconds), int64(nanoseconds)).UTC()
	}
	u.rest = outer
	return f
}

package catalog

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// A summary is the metadata of one skill, packed: numbers are varints, and a
// text or a list follows its length. Unpacked texts share the memory of their
// block, where the SQLite driver would allocate for each column of each skill.
// The version of the schema covers this format. The columns call it "entry".

const idPrefix = "catalog:"

const (
	flagFlow = 1 << iota
	flagModelHidden
	flagUpdatedAt
	flagPrecedence
	flagPersonHidden
)

var errDamaged = errors.New("its data is damaged; delete the file, and sync again")

// fault is what is wrong with a skill of the feed.
type fault struct {
	code    skills.Code
	message string
}

// extras is what a summary holds besides the fields of a Skill.
type extras struct {
	precedence uint64
	fault      fault
}

func packSummary(s *skills.Skill, extra extras) []byte {
	var flags uint64
	if s.Kind == skills.KindFlowTemplate {
		flags |= flagFlow
	}
	if s.ModelHidden {
		flags |= flagModelHidden
	}
	if s.PersonHidden {
		flags |= flagPersonHidden
	}
	if !s.UpdatedAt.IsZero() {
		flags |= flagUpdatedAt
	}
	if extra.precedence != 0 {
		flags |= flagPrecedence
	}
	f := extra.fault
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
	if extra.precedence != 0 {
		out = binary.AppendUvarint(out, extra.precedence)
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
	// spare is room for lists, so that each short one is not an allocation.
	spare []string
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
	if n > len(u.spare) {
		u.spare = make([]string, n)
	}
	list := u.spare[:n:n]
	u.spare = u.spare[n:]
	for i := range list {
		list[i] = u.text()
	}
	return list
}

// summary unpacks packed into s.
func (u *unpacker) summary(packed string, s *skills.Skill) extras {
	outer := u.rest
	u.rest = packed
	s.ID, s.Name, s.Description, s.Version, s.Publisher = u.text(), u.text(), u.text(), u.text(), u.text()
	extra := extras{fault: fault{skills.Code(u.text()), u.text()}}
	s.Tags, s.Tools = u.list(), u.list()
	flags, seconds, nanoseconds := u.number(), u.number(), u.number()
	s.Source, s.Kind, s.ModelHidden = skills.SourceCatalog, skills.KindKnowledge, flags&flagModelHidden != 0
	s.PersonHidden = flags&flagPersonHidden != 0
	if flags&flagFlow != 0 {
		s.Kind = skills.KindFlowTemplate
	}
	if flags&flagUpdatedAt != 0 {
		s.UpdatedAt = time.Unix(int64(seconds), int64(nanoseconds)).UTC()
	}
	if flags&flagPrecedence != 0 {
		extra.precedence = u.number()
	}
	u.rest = outer
	return extra
}

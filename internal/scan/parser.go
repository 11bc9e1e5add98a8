package scan

import (
	"sync"

	"github.com/skilldriver/skilldriver/internal/document"
)

// A parser parses the SKILL.md files of one scan. It parses equal files once,
// since most of a large collection is copies. It is safe for concurrent use.
type parser struct {
	// repo names a skill at the root that has no name of its own.
	repo string
	// dropsTexts makes it give summaries.
	dropsTexts bool
	parsed     sync.Map // *document.Document, by parseKey
}

type parseKey struct {
	sum     uint64
	dirName string
}

// parse is [document.Parse] for the bytes that have this sum.
func (p *parser) parse(raw string, sum uint64, dirName string) (*document.Document, error) {
	key := parseKey{sum, dirName}
	if doc, known := p.parsed.Load(key); known {
		return doc.(*document.Document), nil
	}
	doc, err := document.Parse(raw, dirName)
	if err != nil {
		return nil, err
	}
	if p.dropsTexts {
		doc = document.Summary(doc)
	}
	p.parsed.Store(key, doc)
	return doc, nil
}

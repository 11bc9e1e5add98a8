package skills

import (
	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/flow"
	"github.com/skilldriver/skilldriver/internal/text"
)

// Names whose callers are moving to the internal packages.
type (
	Fault     = document.Fault
	FaultKind = document.FaultKind
)

// The same.
const (
	FaultEncoding       = document.FaultEncoding
	FaultNoHeader       = document.FaultNoHeader
	FaultFence          = document.FaultFence
	FaultUnclosed       = document.FaultUnclosed
	FaultYAML           = document.FaultYAML
	FaultComment        = document.FaultComment
	FaultNoName         = document.FaultNoName
	FaultNoDescription  = document.FaultNoDescription
	MaxFlowSize         = flow.MaxSize
	MaxFlowDepth        = flow.MaxDepth
	MaxResolvedFlowSize = flow.MaxResolvedSize
)

// DecodeText is text.Decode.
func DecodeText(data []byte) (string, error) { return text.Decode(string(data)) }

var (
	decodeText      = text.Decode
	parse           = document.Parse
	errDocumentSize = document.ErrTooLarge
)

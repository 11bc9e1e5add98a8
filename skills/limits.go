package skills

import "github.com/skilldriver/skilldriver/internal/document"

// Limits on one skill. Each lies well above the largest public skills.
const (
	// MaxDocumentSize bounds SKILL.md, in bytes.
	MaxDocumentSize = document.MaxSize
	// MaxHeaderSize bounds the frontmatter, in bytes.
	MaxHeaderSize = document.MaxHeaderSize
	// MaxNameLength bounds a name, in characters.
	MaxNameLength = document.MaxNameLength
	// MaxSkillFiles bounds the number of files.
	MaxSkillFiles = 10_000
	// MaxSkillSize bounds the sum of the files' sizes, in bytes.
	MaxSkillSize = 128 << 20
)

// Limits on one scan.
const (
	// MaxDepth bounds how deeply directories nest.
	MaxDepth = 64
	// MaxDirectories bounds how many directories are visited.
	MaxDirectories = 500_000
)

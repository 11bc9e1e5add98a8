package skills

import (
	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Limits on one skill. Each lies well above the largest public skills.
const (
	// MaxDocumentSize bounds SKILL.md, in bytes.
	MaxDocumentSize = document.MaxSize
	// MaxHeaderSize bounds the frontmatter, in bytes.
	MaxHeaderSize = document.MaxHeaderSize
	// MaxNameLength bounds a name, in characters.
	MaxNameLength = document.MaxNameLength
	// MaxSkillFiles bounds the number of files.
	MaxSkillFiles = skillfs.MaxFiles
	// MaxSkillSize bounds the sum of the files' sizes, in bytes.
	MaxSkillSize = skillfs.MaxSize
)

// Limits on one scan.
const (
	// MaxDepth bounds how deeply directories nest.
	MaxDepth = skillfs.MaxDepth
	// MaxDirectories bounds how many directories are visited.
	MaxDirectories = scan.MaxDirectories
)

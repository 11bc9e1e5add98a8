package skills

import "github.com/skilldriver/skilldriver/internal/skillfs"

// References is skillfs.References.
func References(skillPath, text string) []string { return skillfs.References(skillPath, text) }

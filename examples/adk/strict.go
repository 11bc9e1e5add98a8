package adk

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// ADK's limits, which it counts in bytes.
const (
	maxName        = 64
	maxDescription = 1024
)

// strictName returns a name of lower-case ASCII words between single hyphens.
// If that loses anything, a hash keeps different names apart.
func strictName(name string) string {
	name = skills.FoldName(name)
	words := strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	if words == name && len(words) <= maxName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:3])
	return cmp.Or(strings.TrimSuffix(cut(words, maxName-len(suffix)), "-"), "skill") + suffix
}

// strictDocument returns a SKILL.md with just the two fields that ADK requires.
func strictDocument(name string, doc *skills.Document) []byte {
	description := cut(strings.Join(strings.Fields(doc.Description), " "), maxDescription)
	// Go's escapes for a string of valid UTF-8 are also YAML's.
	return fmt.Appendf(nil, "---\nname: %q\ndescription: %q\n---\n%s", name, cmp.Or(description, name), doc.Body)
}

func cut(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

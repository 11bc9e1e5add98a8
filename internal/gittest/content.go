package gittest

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// Skill returns a valid SKILL.md.
func Skill(name, description string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n\n# %[1]s\n\n%[2]s\n", name, description)
}

// Fill adds count incompressible files of size bytes under dir, 25 to a
// directory, and returns f. The same arguments give the same bytes.
func (f Files) Fill(dir string, count, size int) Files {
	random := rand.NewChaCha8(sha256.Sum256([]byte(dir)))
	data := make([]byte, size)
	for i := range count {
		_, _ = random.Read(data) // never fails
		f[fmt.Sprintf("%s/d%03d/f%05d.bin", dir, i/25, i)] = string(data)
	}
	return f
}

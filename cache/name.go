package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	hintLen = 32
	hashLen = 24
)

// fileName turns any key into a name that is valid and distinct on every file
// system: a hint for people who look into the cache, then a hash.
func fileName(key string) string {
	words := strings.FieldsFunc(strings.ToLower(key), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	hint := strings.Join(words, "-")
	sum := sha256.Sum256([]byte(key))
	return hint[:min(len(hint), hintLen)] + "_" + hex.EncodeToString(sum[:hashLen/2])
}

// isFileName reports whether fileName could have returned name.
func isFileName(name string) bool {
	hint, hash, _ := strings.Cut(name, "_")
	return len(hint) <= hintLen && len(hash) == hashLen && strings.Trim(hash, "0123456789abcdef") == ""
}

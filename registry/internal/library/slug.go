package library

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/skilldriver/skilldriver/skills"
)

const (
	maxSlugLength = 64
	suffixLength  = 6
)

// Slug returns a valid skill name of the Agent Skills specification that resembles name.
// A name that loses letters on the way, or is like C++ or C#, gets a digest of itself, so that such names stay apart.
func Slug(name string) string {
	lossy := false
	plain := strings.Map(func(r rune) rune {
		r = unicode.ToLower(r)
		switch {
		case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
			return r
		case unicode.Is(unicode.Mn, r):
			return -1
		}
		lossy = lossy || unicode.IsLetter(r) || r == '+' || r == '#'
		return ' '
	}, norm.NFKD.String(name))
	slug := strings.Join(strings.Fields(plain), "-")
	if lossy || slug == "" || len(slug) > maxSlugLength {
		return Distinguish(slug, name)
	}
	return slug
}

// Distinguish returns slug with a short digest of key at its end.
func Distinguish(slug, key string) string {
	sum := sha256.Sum256([]byte(key))
	stem := strings.TrimRight(slug[:min(len(slug), maxSlugLength-suffixLength-1)], "-")
	if stem == "" {
		stem = "skill"
	}
	return stem + "-" + hex.EncodeToString(sum[:])[:suffixLength]
}

// freeSlug returns the slug that was asked for or, if none was, a free one that resembles name.
func (h Human) freeSlug(asked, name string) (string, error) {
	if asked != "" && Slug(asked) != asked {
		return "", skills.Errorf(skills.CodeInvalidParameter,
			"a slug is up to %d lower-case letters and digits joined by single hyphens, such as %q",
			maxSlugLength, Slug(asked))
	}
	slug := asked
	if slug == "" {
		slug = Slug(name)
	}
	for {
		holder, err := h.tx.SkillInNamespace(h.id, slug)
		switch {
		case holder == nil:
			return slug, err
		case asked != "":
			return "", skills.Errorf(skills.CodeConflict,
				"the slug %q is taken by the skill %s; change that skill, or choose another slug", slug, holder.ID)
		}
		slug = Distinguish(Slug(name), rand.Text())
	}
}

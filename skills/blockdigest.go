package skills

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

const digestPrefix = "sha256:"

// asDigest spells text as [Digest] does, if it is a sum with or without the prefix.
func asDigest(text string) (digest string, ok bool) {
	sum := strings.TrimPrefix(strings.ToLower(text), digestPrefix)
	decoded, err := hex.DecodeString(sum)
	return digestPrefix + sum, err == nil && len(decoded) == sha256.Size
}

// digestBlocks hides skills by their content.
type digestBlocks struct {
	reasons map[string]string // by digest
	// verdicts has the last digestVerdict of each skillPlace.
	verdicts sync.Map
}

type skillPlace struct{ id, dir, path, subscription string }

type digestVerdict struct {
	content Content
	reason  string
}

func (b *digestBlocks) hides(ctx context.Context, skill *Skill) (reason string) {
	if skill.Content == nil {
		return ""
	}
	place := skillPlace{skill.ID, skill.Dir, skill.Path, skill.Subscription}
	if last, ok := b.verdicts.Load(place); ok && identical(last.(digestVerdict).content, skill.Content) {
		return last.(digestVerdict).reason
	}
	// What cannot be read is not the content that was blocked. It is tried again at the next query.
	digest, err := Digest(ctx, skill.Content)
	if err != nil {
		doubtVerdicts(ctx)
		return ""
	}
	reason = b.reasons[digest]
	for _, isV1 := range []bool{false, true} {
		if reason == "" {
			reason = b.reasons[lockDigest(ctx, skill.Content, isV1)]
		}
	}
	b.verdicts.Store(place, digestVerdict{skill.Content, reason})
	return reason
}

// lockDigest returns the digest that a lock file has for a skill which names files outside it, and else "".
// isV1 asks for that of version 1.
func lockDigest(ctx context.Context, content Content, isV1 bool) string {
	var listing *Listing
	var err error
	if lister, isScanned := content.(skillfs.Lister); isScanned {
		listing, err = lister.List(ctx, skillfs.Options{Outside: true, LockV1: isV1})
	} else {
		listing, err = ListFiles(ctx, content)
	}
	if err != nil || len(listing.Outside) == 0 {
		return ""
	}
	files := slices.Concat(listing.Files, listing.Outside)
	slices.SortFunc(files, func(a, b skillfs.File) int { return strings.Compare(a.Path, b.Path) })
	digest, _ := Digest(ctx, listedContent{content, files})
	return digest
}

// listedContent has exactly these files, which are sorted by path.
type listedContent struct {
	Content
	files []skillfs.File
}

func (c listedContent) Files(context.Context) ([]File, error) { return plainFiles(c.files), nil }

func (c listedContent) Open(_ context.Context, name string) (io.ReadCloser, error) {
	at, _ := slices.BinarySearchFunc(c.files, name, func(f skillfs.File, name string) int {
		return strings.Compare(f.Path, name)
	})
	return c.files[at].Open()
}

package render

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// outsideFiles is what a local skill was found to name outside its directory.
// It serves only to tell the model of them: a read judges each file anew.
type outsideFiles struct {
	content skills.Content
	files   []skillfs.File
	expires time.Time
}

// listInPlace lists a local skill's own files as they are now. To find those outside
// reads all its Markdown, so that answer is kept for a minute, or until a skill changes.
func (r *Renderer) listInPlace(ctx context.Context, skill skills.Skill, body string) (*skills.Listing, error) {
	lister, isScanned := skill.Content.(skillfs.Lister)
	if !isScanned {
		return skills.ListFiles(ctx, skill.Content)
	}
	listing, err := lister.List(ctx, skillfs.Options{NamesOnly: true})
	if err != nil {
		return nil, err
	}
	stored, _ := r.outside.Load(skill.ID)
	known, _ := stored.(outsideFiles)
	if time.Now().Before(known.expires) && skills.SameContent(known.content, skill.Content) {
		listing.Outside = known.files
		return listing, nil
	}
	if leadsOutside(body, layout{listing: listing, dir: skill.Dir, inPlace: true}) {
		if listing, err = skills.ListFiles(ctx, skill.Content); err != nil {
			return nil, err
		}
	}
	r.outside.Store(skill.ID, outsideFiles{skill.Content, listing.Outside, time.Now().Add(time.Minute)})
	return listing, nil
}

// leadsOutside reports whether a skill's instructions may name a file outside its directory.
func leadsOutside(body string, at layout) bool {
	if strings.Contains(body, "../") || skillfs.UsesPluginRoot(body) {
		return true
	}
	for _, name := range skillfs.BarePaths(body) {
		isOwn := slices.ContainsFunc(at.listing.Files, func(file skillfs.File) bool { return file.Path == name })
		if !isOwn && at.find(skillfs.Nearby, name).isFile {
			return true
		}
	}
	return false
}

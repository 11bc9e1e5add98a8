package skills

import (
	"context"
	"io"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Listing is all the files that a skill needs. Dir is the skill's directory in
// its repo, or ".". Files are its own, and Outside those that it names elsewhere
// in the repo, whose paths start with "../". Each file has a Path from the
// skill's directory, a Size, Executable and the method Open. Problems tells what was left out.
type Listing = skillfs.Listing

// ListFiles returns the files of a skill from any source, less those that belong to a skill which its view hides.
func ListFiles(ctx context.Context, content Content) (*Listing, error) {
	switch source := content.(type) {
	case skillfs.Keeper:
		return source.Kept(ctx)
	case skillfs.Lister:
		listing, err := source.List(ctx, skillfs.Options{Outside: true, Owners: true, Inherit: true})
		if err != nil {
			return nil, err
		}
		for i := range listing.Files {
			if file := &listing.Files[i]; file.Path == MainFile {
				file.Opener = opener(ctx, content, MainFile) // as it was scanned
			}
		}
		return listing, nil
	}
	files, err := content.Files(ctx)
	if err != nil {
		return nil, err
	}
	listing := &Listing{Dir: "."}
	for _, f := range files {
		if err := skillfs.CheckPath(f.Path); err != nil {
			leftOut := skillfs.Warning(CodeInvalidSkill, f.Path, "a file was left out: %v", err)
			listing.Problems = append(listing.Problems, leftOut)
			continue
		}
		listing.Files = append(listing.Files, skillfs.File{
			Path: f.Path, Size: f.Size, Executable: f.Executable, ModTime: f.ModTime,
			Opener: opener(ctx, content, f.Path),
		})
	}
	return listing, nil
}

func opener(ctx context.Context, content Content, name string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return content.Open(ctx, name) }
}

func plainFiles(listed []skillfs.File) []File {
	files := make([]File, len(listed))
	for i, f := range listed {
		files[i] = File{Path: f.Path, Size: f.Size, Executable: f.Executable, ModTime: f.ModTime}
	}
	return files
}

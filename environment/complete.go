package environment

import (
	"context"
	"path/filepath"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// complete fetches the submodules and LFS files of the repository at sub in a checkout,
// and reports what its work tree lacks. The agent can work without either, so they
// are warnings.
func (j *job) complete(ctx context.Context, checkout, sub string) {
	if skillfs.Exists(filepath.Join(checkout, sub, ".gitmodules")) {
		j.updateSubmodules(ctx, checkout, sub)
	}
	j.fillLFS(ctx, checkout, sub)
}

package gitrelay

import (
	"context"
	"io/fs"
	"slices"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitwire"
)

// A child can write anything in a checkout. So which repositories are submodules is read
// from the host, at revisions that the child did not choose.

// submodulePrefix starts the path with which a child asks for a submodule to be listed. No host has such a name.
const submodulePrefix = "/+submodule"

// A revision is a commit of a relayed repository.
type revision struct {
	route  *route
	commit gitwire.Hash
}

// findSubmodule adds the routes of submodules, at any depth, until it has the one of this name.
func (r *Relay) findSubmodule(ctx context.Context, name string) {
	r.searching.Lock()
	defer r.searching.Unlock()
	if r.route(name) != nil {
		return
	}
	r.mu.Lock()
	roots := slices.Clone(r.roots)
	r.mu.Unlock()
	var queue []revision
	for _, root := range roots {
		queue = append(queue, root.currentRevisions(ctx)...)
	}
	seen := map[revision]bool{}
	for ; len(queue) > 0 && r.route(name) == nil && ctx.Err() == nil; queue = queue[1:] {
		if at := queue[0]; !seen[at] {
			seen[at] = true
			queue = append(queue, r.addSubmodules(ctx, at)...)
		}
	}
}

// currentRevisions leaves out the refs if the host cannot be asked. The child's git then goes there itself.
func (r *route) currentRevisions(ctx context.Context) (revisions []revision) {
	remote := gitwire.New(r.first.Renewed(ctx))
	defer remote.Close()
	var prefixes []string
	for _, ref := range r.refs {
		prefixes = append(prefixes, gitwire.Spellings(ref)...)
	}
	listed, _ := remote.Refs(ctx, prefixes...)
	for _, ref := range r.refs {
		commit, found := gitwire.ParseHash(ref)
		if !found {
			commit, found = listed.Find(ref)
		}
		if found {
			revisions = append(revisions, revision{r, commit})
		}
	}
	return revisions
}

// addSubmodules gives a route to each submodule of a revision that is on the same host, or that
// the source policy forbids. It returns the commits at which the former stand.
func (r *Relay) addSubmodules(ctx context.Context, at revision) (inner []revision) {
	if known, found := r.searched[at]; found {
		return known
	}
	submodules, err := at.submodules(ctx)
	if err != nil {
		return nil
	}
	for _, submodule := range submodules {
		url, err := at.route.first.SubmoduleURL(submodule.url)
		if giterr.IsForbidden(err) {
			r.addSubmodule(url, &route{forbidden: err})
		} else if endpoint := at.route.first.Neighbour(url); endpoint != nil {
			added := r.addSubmodule(url, &route{first: endpoint, latest: endpoint})
			if added.forbidden == nil {
				inner = append(inner, revision{added, submodule.commit})
			}
		}
	}
	r.searched[at] = inner
	return inner
}

// addSubmodule returns the route that the URL has now.
func (r *Relay) addSubmodule(url string, added *route) *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := routeName(url)
	if r.routes[name] == nil {
		r.routes[name] = added
		_ = r.list(url) // without its line, the child's git goes to the host itself
	}
	return r.routes[name]
}

type submodule struct {
	url    string // as in .gitmodules
	commit gitwire.Hash
}

func (at revision) submodules(ctx context.Context) (submodules []submodule, err error) {
	remote := gitwire.New(at.route.first.Renewed(ctx))
	defer remote.Close()
	var store gitwire.Store
	defer store.Close()
	tree, err := remote.FetchTree(ctx, at.commit, &store)
	if err != nil || len(tree.Submodules()) == 0 {
		return nil, err
	}
	text, _ := fs.ReadFile(tree, ".gitmodules") // without it there are none
	if _, missing := tree.Take(); len(missing) > 0 {
		if err := remote.FetchBlobs(ctx, at.commit, missing, &store); err != nil {
			return nil, err
		}
		text, _ = fs.ReadFile(tree, ".gitmodules")
	}
	settings, _ := gitconfig.Parse(string(text)) // git reports a bad file
	for _, setting := range settings {
		name, isPath := setting.Subsection("submodule", "path")
		info, _ := tree.Lstat(setting.Value)
		if entry, exists := info.(*gitwire.Entry); isPath && exists && entry.IsSubmodule() {
			commit, _ := gitwire.ParseHash(entry.ContentID())
			submodules = append(submodules, submodule{settings.Get("submodule." + name + ".url"), commit})
		}
	}
	return submodules, nil
}

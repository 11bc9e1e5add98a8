package driver

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

func mayNamePlugin(spec skills.Spec) bool {
	name, _ := spec.Plugin()
	return name != ""
}

// pluginRequests returns the requests that checkouts answer, with only the specs that may name a plugin.
func (s *state) pluginRequests() (requests []globalskills.Request) {
	for _, request := range s.checkedOut {
		request.Specs = slices.DeleteFunc(slices.Clone(request.Specs), func(spec skills.Spec) bool {
			return !mayNamePlugin(spec)
		})
		if len(request.Specs) > 0 {
			requests = append(requests, request)
		}
	}
	return requests
}

// fetchCheckoutPlugins fetches the plugins that specs name, and that a checkout's marketplace has elsewhere.
// It also makes any other fetch that has no result yet.
func (r *Run) fetchCheckoutPlugins(ctx context.Context, s, previous *state) error {
	for _, request := range s.pluginRequests() {
		dir := s.repoOf(request).dir
		if dir == nil {
			continue
		}
		var results []globalskills.SpecResult
		for _, spec := range request.Specs {
			results = append(results, r.matchInDirectories(ctx, spec, []*directory{dir}).elsewhere)
		}
		request = request.Following(results)
		if request.Specs != nil {
			r.update(func() { s.fetches = append(slices.Clip(s.fetches), &fetch{Request: request}) })
		}
	}
	return r.fetchAll(ctx, s, previous)
}

// isFetched reports whether a fetch answers a spec in place of its checkout.
func (s *state) isFetched(spec skills.Spec) bool {
	return slices.ContainsFunc(s.fetches, func(f *fetch) bool { return slices.Contains(f.Specs, spec) })
}

// inPlugins returns a spec that is a name as PLUGIN/NAME, for each plugin that the fetch has followed elsewhere.
func (f *fetch) inPlugins(spec skills.Spec) (specs []skills.Spec) {
	if spec.IsPath() || spec.IsAll() {
		return nil
	}
	for _, found := range f.result.Specs {
		plugin, _ := found.Spec.Plugin()
		inPlugin := skills.Spec{Skill: plugin + "/" + spec.Skill}
		if found.IsElsewhere() && !slices.Contains(specs, inPlugin) {
			specs = append(specs, inPlugin)
		}
	}
	return specs
}

// preparePlugins caches what fetchCheckoutPlugins will need. There is no checkout
// yet, so the marketplace is read from the host, at the ref that will be checked out.
func (r *Run) preparePlugins(ctx context.Context, s *state, request globalskills.Request, p *preparation) {
	var specs []string
	for _, spec := range request.Specs {
		if spec.WebPath == "" && spec.Prefix == "" {
			spec.Ref = s.repoOf(request).Ref
			specs = append(specs, spec.String())
		}
	}
	requests, _, _ := globalskills.Resolve(specs, s.Host)
	for _, atRef := range requests {
		result := globalskills.Fetch(ctx, r.fetchConfig(s.settings), atRef)
		for _, found := range result.Specs {
			if found.IsElsewhere() { // the checkout answers for the others
				p.add(atRef.Name(), len(found.Skills), found.Problems, nil, "")
			}
		}
		p.add(atRef.Name(), 0, nil, result.Verify(ctx), skills.CodeFetchFailed)
		_ = result.Close() // what cannot be released now, a prune removes
	}
}

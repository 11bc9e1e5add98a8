package registry

import (
	"context"
	"io"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/registry/internal/httpapi"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// What the registry gets of a publish, and does with it. It checks everything, as it does an import.

type (
	publishInput struct {
		Subscription string      `json:"subscription"`
		DryRun       bool        `json:"dry_run,omitempty"`
		Skills       []sentSkill `json:"skills" maxItems:"500" doc:"The data holds their files, one after the other."`
	}
	sentSkill struct {
		library.Listing
		Files []sentFile `json:"files"`
	}
	sentFile struct {
		Path       string       `json:"path"`
		Size       int64        `json:"size"`
		Executable bool         `json:"executable,omitempty"`
		Owners     []feed.Owner `json:"owners,omitempty"`
	}
	publishResult struct {
		Skills   []Published      `json:"skills"`
		Problems []skills.Problem `json:"problems"`
	}
	pruneInput struct {
		Subscription string   `json:"subscription"`
		DryRun       bool     `json:"dry_run,omitempty"`
		Sources      []string `json:"sources" doc:"Only skills from these are taken out."`
		Keep         []string `json:"keep" doc:"The ids of the skills that stay."`
	}
)

var (
	publishOp = httpapi.Operation{Name: "publish", Summary: "Copy a batch of skills into a subscription", Scoped: true}
	pruneOp   = declare(httpapi.Operation{
		Name: "prune", Summary: "Take out of a subscription what its sources no longer have", Scoped: true,
	}, prune)
)

// mountAdministration adds the route of every operation to a mounted API.
func mountAdministration(api *httpapi.API) {
	for _, mount := range adminRoutes {
		mount(api)
	}
	run := func(ctx context.Context, c *store.Caller, in publishInput, data *io.SectionReader) (publishResult, error) {
		return publishBatch(ctx, adminFor(api.DB, c), in, data)
	}
	httpapi.AdministerWithData(api, publishOp, run)
}

func publishBatch(ctx context.Context, a *Admin, in publishInput, data *io.SectionReader) (publishResult, error) {
	if err := checkBatch(in, data.Size()); err != nil {
		return publishResult{}, err
	}
	var result publishResult
	var checked []*library.Publication
	checked, result.Problems = checkSkills(in.Skills, data)
	stored, err := written(ctx, a.publishingTo(in.Subscription), func(tx *store.Tx) ([]Published, error) {
		return storeBatch(tx, in, checked)
	})
	if err == nil {
		result.Skills = stored
	}
	return result, err
}

// checkSkills returns the skills that can be stored, and a problem for each other.
func checkSkills(sent []sentSkill, data *io.SectionReader) (checked []*library.Publication, problems []skills.Problem) {
	offsets := make([]int64, len(sent)+1)
	for i, s := range sent {
		offsets[i+1] = offsets[i] + s.size()
	}
	publications, errs := make([]*library.Publication, len(sent)), make([]error, len(sent))
	parallel.Each(len(sent), func(i int) {
		publications[i], errs[i] = sent[i].check(io.NewSectionReader(data, offsets[i], sent[i].size()))
	})
	for i, err := range errs {
		if err != nil {
			problems = append(problems, publishProblem(sent[i].Listing, skills.SeverityError, err))
			continue
		}
		checked = append(checked, publications[i])
	}
	return checked, problems
}

func checkBatch(in publishInput, dataSize int64) error {
	left := dataSize
	for _, sent := range in.Skills {
		for _, f := range sent.Files {
			if f.Size < 0 || f.Size > left {
				return skills.Errorf(skills.CodeInvalidParameter, "the data does not hold the file %.200q", f.Path)
			}
			left -= f.Size
		}
	}
	if left > 0 || len(in.Skills) > batchSkills {
		return skills.Errorf(skills.CodeInvalidParameter,
			"a batch is up to %d skills, and its data holds only their files", batchSkills)
	}
	return nil
}

func (s sentSkill) size() (size int64) {
	for _, f := range s.Files {
		size += f.Size
	}
	return size
}

func (s sentSkill) check(data *io.SectionReader) (*library.Publication, error) {
	if err := feed.CheckSize(len(s.Files), data.Size()); err != nil {
		return nil, err
	}
	files := make([]store.File, len(s.Files))
	var end int64
	for i, f := range s.Files {
		start := end
		end += f.Size
		open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(data, start, f.Size)), nil }
		var err error
		if files[i], err = store.NewFile(f.Path, f.Executable, open); err != nil {
			return nil, err
		}
		files[i].Owners = f.Owners
	}
	return library.NewPublication(s.Listing, files)
}

func storeBatch(tx *store.Tx, in publishInput, batch []*library.Publication) (stored []Published, err error) {
	if in.DryRun {
		tx.Discard()
	}
	if err := addSubscription(tx, idInput{in.Subscription}); err != nil {
		return nil, err
	}
	for _, p := range batch {
		done, err := p.Publish(tx, in.Subscription)
		if err != nil {
			return nil, err
		}
		if in.DryRun && done.Outcome == Added {
			done.ID = ""
		}
		stored = append(stored, done)
	}
	return stored, nil
}

// Prune takes out of a subscription the skills that were published to it from a source of one in keep,
// and are not in keep. They stay in the registry, and publishing them again brings them back. Skills
// of other sources, and those that were put there with Include, are left alone.
func (a *Admin) Prune(ctx context.Context, subscription string, keep []Published) ([]Published, error) {
	return pruneOp.call(ctx, a, newPruneInput(subscription, keep))
}

// DryPrune returns what Prune would, and changes nothing.
func (a *Admin) DryPrune(ctx context.Context, subscription string, keep []Published) ([]Published, error) {
	in := newPruneInput(subscription, keep)
	in.DryRun = true
	return pruneOp.call(ctx, a, in)
}

func newPruneInput(subscription string, keep []Published) pruneInput {
	in := pruneInput{Subscription: subscription}
	listed := map[string]bool{}
	for _, p := range keep {
		in.Keep = append(in.Keep, p.ID)
		if !listed[p.Source] {
			in.Sources, listed[p.Source] = append(in.Sources, p.Source), true
		}
	}
	return in
}

func prune(ctx context.Context, a *Admin, in pruneInput) ([]Published, error) {
	kept, sources := setOf(in.Keep), setOf(in.Sources)
	return written(ctx, a.publishingTo(in.Subscription), func(tx *store.Tx) ([]Published, error) {
		if in.DryRun {
			tx.Discard()
		}
		audience := store.Subscribers(in.Subscription)
		members, err := tx.SkillsOf(audience)
		if err != nil {
			return nil, err
		}
		pruned := []Published{}
		for _, old := range members {
			fromTheseSources := old.Namespace == string(audience) && sources[old.PublishedFrom]
			if kept[old.ID] || !fromTheseSources {
				continue
			}
			s := old.Clone()
			s.Leave(in.Subscription)
			if err := library.SaveRights(tx, &old, s); err != nil {
				return nil, err
			}
			pruned = append(pruned, Published{ID: s.ID, Slug: s.Slug, Outcome: Pruned, Source: s.PublishedFrom})
		}
		return pruned, nil
	})
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}

package registry

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// A batch is one transaction. These bounds keep other writers from waiting long for it.
const (
	batchSkills = 500
	batchBytes  = 16 << 20
)

// Published is what happened to one skill.
type Published struct {
	ID      string  `json:"id"`
	Slug    string  `json:"slug"`
	Outcome Outcome `json:"outcome"`
}

// Publish copies skills, with all their files, into a subscription, which it creates if need be.
//
// A skill replaces the one that was published there under the same name, and keeps that one's id
// and grants. Namesakes keep their order in list: for subscribers, the name means the first, which
// gets the plain slug. A new skill is private and has no owner, so only the subscription delivers it.
//
// A skill that cannot be published is a problem, and the others go on. Each is stored whole or
// not at all; after an error, publishing again completes the rest.
func (a *Admin) Publish(
	ctx context.Context, subscription string, list []skills.Skill,
) (done []Published, problems []skills.Problem, err error) {
	if err := a.AddSubscription(ctx, subscription); err != nil {
		return nil, nil, err
	}
	var batch []*library.Publication
	var size int64
	names := newPublishedNames(len(list))
	for i, s := range list {
		p := names.publicationOf(&s)
		if err := readContent(ctx, &s, p); err != nil {
			problems = append(problems, publishProblem(&s, skills.SeverityError, err))
		} else {
			problems = append(problems, outsideFileWarnings(&s, p)...)
			batch, size = append(batch, p), size+p.Size()
		}
		if len(batch) == batchSkills || size >= batchBytes || i == len(list)-1 {
			stored, err := a.publishBatch(ctx, subscription, batch)
			if err != nil {
				return done, problems, err
			}
			done = append(done, stored...)
			batch, size = nil, 0
		}
	}
	return done, problems, nil
}

// publishedNames holds the names and slugs that one publish has used.
type publishedNames struct {
	slugs     map[string]bool
	namesakes map[string]int64
}

func newPublishedNames(count int) publishedNames {
	return publishedNames{make(map[string]bool, count), make(map[string]int64, count)}
}

// publicationOf gives a skill a free slug, and the next place among its namesakes.
func (n publishedNames) publicationOf(s *skills.Skill) *library.Publication {
	name := skills.FoldName(s.Name)
	p := &library.Publication{Slug: library.Slug(s.Name), Source: s.Repo, Precedence: n.namesakes[name]}
	for n.slugs[p.Slug] {
		p.Slug = library.Distinguish(p.Slug, s.Path)
	}
	n.slugs[p.Slug] = true
	n.namesakes[name]++
	return p
}

func (a *Admin) publishBatch(
	ctx context.Context, subscription string, batch []*library.Publication,
) ([]Published, error) {
	return written(ctx, a, func(tx *store.Tx) (stored []Published, err error) {
		if err := checkSubscription(tx, subscription); err != nil {
			return nil, err
		}
		for _, p := range batch {
			id, outcome, err := p.Publish(tx, subscription)
			if err != nil {
				return nil, err
			}
			stored = append(stored, Published{ID: id, Slug: p.Slug, Outcome: outcome})
		}
		return stored, nil
	})
}

func publishProblem(s *skills.Skill, severity skills.Severity, err error) skills.Problem {
	problem := skills.ProblemOf(err, skills.CodePublishFailed, severity)
	problem.Repo, problem.Path = s.Repo, cmp.Or(s.Path, s.Name)
	return problem
}

func outsideFileWarnings(s *skills.Skill, p *library.Publication) []skills.Problem {
	outside := skillfs.References(s.Path, p.Text())
	if len(outside) == 0 {
		return nil
	}
	err := fmt.Errorf("the text names %s, outside the skill's folder, which subscribers do not get; "+
		"move what they need into the folder", outside[0])
	return []skills.Problem{publishProblem(s, skills.SeverityWarning, err)}
}

// readContent gives p exactly the files that the skill lists.
func readContent(ctx context.Context, s *skills.Skill, p *library.Publication) error {
	files, err := readFiles(ctx, s.Content)
	if err != nil {
		return err
	}
	return p.SetContent(library.Header{Name: s.Name, Description: s.Description, Tags: s.Tags}, files)
}

func readFiles(ctx context.Context, content skills.Content) ([]feed.File, error) {
	listed, err := content.Files(ctx)
	if err != nil {
		return nil, err
	}
	var size int64
	for _, f := range listed {
		size += f.Size
	}
	if err := library.CheckSize(len(listed), size); err != nil {
		return nil, err
	}
	files := make([]feed.File, len(listed))
	for i, f := range listed {
		file, err := content.Open(ctx, f.Path)
		if err != nil {
			return nil, err
		}
		files[i] = feed.File{Path: f.Path, Executable: f.Executable}
		files[i].Data, err = io.ReadAll(io.LimitReader(file, feed.MaxSkillBytes+1))
		file.Close()
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Prune takes out of a subscription the skills that were once published to it and are not in keep.
// They stay in the registry, and publishing them again brings them back. Skills that were put
// there with Include are left alone.
func (a *Admin) Prune(ctx context.Context, subscription string, keep []Published) ([]Published, error) {
	kept := make(map[string]bool, len(keep))
	for _, p := range keep {
		kept[p.ID] = true
	}
	return written(ctx, a, func(tx *store.Tx) (pruned []Published, err error) {
		audience := store.Subscribers(subscription)
		members, err := tx.SkillsOf(audience)
		if err != nil {
			return nil, err
		}
		for _, old := range members {
			if kept[old.ID] || old.Namespace != string(audience) {
				continue
			}
			s := old.Clone()
			s.Leave(subscription)
			if err := saveRights(tx, &old, s); err != nil {
				return nil, err
			}
			pruned = append(pruned, Published{ID: s.ID, Slug: s.Slug, Outcome: Pruned})
		}
		return pruned, nil
	})
}

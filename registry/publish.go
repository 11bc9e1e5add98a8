package registry

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/skills"
)

// A batch is one transaction. These bounds keep other writers from waiting long for it.
const (
	batchSkills = 500
	batchBytes  = 16 << 20
	// fileOverhead is what a file counts for in a batch, besides its path and its bytes.
	fileOverhead = 200
)

// Publish copies skills, with all their files and those that they name outside their folder,
// into a subscription, which it creates if need be.
//
// A skill replaces the one that was published there under the same name, and keeps that one's id,
// grants and revisions. Namesakes keep their order in list: for subscribers, the name means the first,
// which gets the plain slug. A new skill is private and has no owner, so only the subscription delivers it.
// A skill's source is its Repo or, if it has none, its Spec. A block of its Repo, or else of its
// Publisher, withholds it from subscribers.
//
// A skill that cannot be published is a problem, and the others go on. Each is stored whole or
// not at all; after an error, publishing again completes the rest.
func (a *Admin) Publish(
	ctx context.Context, subscription string, list []skills.Skill,
) ([]Published, []skills.Problem, error) {
	return a.publish(ctx, publishInput{Subscription: subscription}, list)
}

// DryPublish returns what Publish would, and changes nothing.
func (a *Admin) DryPublish(
	ctx context.Context, subscription string, list []skills.Skill,
) ([]Published, []skills.Problem, error) {
	return a.publish(ctx, publishInput{Subscription: subscription, DryRun: true}, list)
}

// publish reads each batch while the one before it is stored.
func (a *Admin) publish(
	ctx context.Context, empty publishInput, list []skills.Skill,
) (done []Published, problems []skills.Problem, err error) {
	reading, stop := context.WithCancel(ctx)
	batches := make(chan *batch)
	go func() {
		defer close(batches)
		readBatches(reading, empty, list, batches)
	}()
	defer stop()
	for b := range batches {
		if err != nil {
			continue // until the reader has stopped
		}
		var result publishResult
		if result, err = a.sendBatch(ctx, b.input, b.data.Bytes()); err != nil {
			stop()
		}
		done = append(done, result.Skills...)
		problems = append(append(problems, b.problems...), result.Problems...)
	}
	return done, problems, err
}

// readBatches sends at least one batch. It may fill a batch's buffer again once the next batch has been received.
func readBatches(ctx context.Context, empty publishInput, list []skills.Skill, batches chan<- *batch) {
	listFiles := func(i int) (files listedFiles) {
		files.listing, files.err = skills.ListFiles(ctx, list[i].Content)
		return files
	}
	names := publishedNames{}
	b, spare := &batch{input: empty, data: new(bytes.Buffer)}, new(bytes.Buffer)
	for i, files := range parallel.InOrder(len(list), listFiles) {
		if b.isFull() {
			batches <- b
			spare.Reset()
			b, spare = &batch{input: empty, data: spare}, b.data
		}
		if ctx.Err() != nil {
			break // storing has failed, or the last batch will
		}
		b.problems = append(b.problems, b.add(files, names.listingOf(&list[i]))...)
	}
	batches <- b
}

// listedFiles is what [skills.ListFiles] returned.
type listedFiles struct {
	listing *skills.Listing
	err     error
}

func (a *Admin) sendBatch(ctx context.Context, in publishInput, data []byte) (result publishResult, err error) {
	files := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	if a.remote == nil {
		return publishBatch(ctx, a, in, files)
	}
	err = a.remote.Administer(ctx, publishOp.Name, in, files, &result)
	return result, err
}

// publishedNames holds, for each name in one publish, the slugs that its skills have asked for.
type publishedNames map[string]map[string]bool

// listingOf gives a skill the next place among its namesakes, and a slug that none of them has.
func (n publishedNames) listingOf(s *skills.Skill) library.Listing {
	name := skills.FoldName(s.Name)
	if n[name] == nil {
		n[name] = map[string]bool{}
	}
	l := library.Listing{
		Header: library.Header{Name: s.Name, Description: s.Description, Tags: s.Tags},
		Slug:   library.Slug(s.Name), Precedence: int64(len(n[name])),
		Source: cmp.Or(s.Repo, s.Spec), Commit: s.Commit, Path: s.Path, Repo: cmp.Or(s.Repo, s.Publisher),
	}
	for n[name][l.Slug] {
		l.Slug = library.Distinguish(l.Slug, s.Path)
	}
	n[name][l.Slug] = true
	return l
}

// batch is skills that have been read and are not stored yet.
type batch struct {
	input publishInput
	data  *bytes.Buffer
	// problems are those of reading.
	problems []skills.Problem
	// overhead is about the size of input.
	overhead int
}

func (b *batch) isFull() bool {
	return len(b.input.Skills) == batchSkills || b.data.Len()+b.overhead >= batchBytes
}

// add reads a skill into the batch. A problem that is an error means that it was left out.
func (b *batch) add(files listedFiles, l library.Listing) []skills.Problem {
	start := b.data.Len()
	sent := sentSkill{Listing: l}
	warnings, err := b.readSkill(files, &sent)
	if err != nil {
		b.data.Truncate(start)
		return []skills.Problem{publishProblem(l, skills.SeverityError, err)}
	}
	b.input.Skills = append(b.input.Skills, sent)
	b.overhead += len(l.Description)
	return warnings
}

// readSkill reads exactly the files that the skill lists.
func (b *batch) readSkill(files listedFiles, sent *sentSkill) ([]skills.Problem, error) {
	if files.err != nil {
		return nil, files.err
	}
	listing := files.listing
	if err := checkListedSize(listing.Files); err != nil {
		return nil, err
	}
	usesPluginRoot := false
	for _, f := range listing.Files {
		data, err := b.readFile(f, sent)
		if err != nil {
			return nil, err
		}
		usesPluginRoot = usesPluginRoot || f.Path == skills.MainFile && skillfs.UsesPluginRoot(string(data))
	}
	var warnings []skills.Problem
	for _, p := range listing.Problems {
		if skillfs.IsOutside(p.Path) { // the scan has told of those inside
			cause := skills.Errorf(p.Code, "%s", p.Message)
			warnings = append(warnings, publishProblem(sent.Listing, skills.SeverityWarning, cause))
		}
	}
	if listing.Dir == "." || len(listing.Outside) == 0 && !usesPluginRoot {
		return warnings, nil
	}
	if err := checkListedSize(slices.Concat(listing.Files, listing.Outside)); err != nil {
		err = fmt.Errorf("the files that it names outside its folder are left out: with them, %w", err)
		return append(warnings, publishProblem(sent.Listing, skills.SeverityWarning, err)), nil
	}
	sent.Dir = listing.Dir
	for _, f := range listing.Outside {
		if _, err := b.readFile(f, sent); err != nil {
			warnings = append(warnings, publishProblem(sent.Listing, skills.SeverityWarning, err))
		}
	}
	return warnings, nil
}

func checkListedSize(files []skillfs.File) error {
	var size int64
	for _, f := range files {
		size += f.Size
	}
	return feed.CheckSize(len(files), size)
}

// readFile adds a file to the batch and to sent, unless it fails.
func (b *batch) readFile(f skillfs.File, sent *sentSkill) ([]byte, error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	start := b.data.Len()
	b.data.Grow(int(f.Size) + bytes.MinRead)
	size, err := b.data.ReadFrom(io.LimitReader(content, feed.MaxSkillBytes+1))
	if err != nil {
		b.data.Truncate(start)
		return nil, err
	}
	file := sentFile{Path: f.Path, Size: size, Executable: f.Executable}
	b.overhead += fileOverhead + len(f.Path)
	for _, owner := range f.Owners {
		file.Owners = append(file.Owners, feed.Owner{Name: owner.Name, Description: owner.Description})
		b.overhead += len(owner.Name) + len(owner.Description)
	}
	sent.Files = append(sent.Files, file)
	return b.data.Bytes()[start:], nil
}

func publishProblem(l library.Listing, severity skills.Severity, err error) skills.Problem {
	problem := skills.ProblemOf(err, skills.CodePublishFailed, severity)
	problem.Repo, problem.Path = l.Repo, cmp.Or(l.Path, l.Name)
	return problem
}

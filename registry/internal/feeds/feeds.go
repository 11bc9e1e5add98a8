// Package feeds answers the sync feed, for subscriptions and for each agent's own skills.
//
// A feed is the union of a few of the store's audiences. Their changes only say which skills to
// look at; what a page says of each is its state in the page's snapshot. So paging by version
// needs no session, and any replica can serve the next page.
package feeds

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

const (
	pageChanges = 1000
	pageBytes   = 4 << 20
)

// Whole is the version to start after for the whole subscription.
const Whole = -1

// Service is safe for concurrent use.
type Service struct {
	db     *store.DB
	lanes  []lane
	bodies *bodies
}

// A lane makes the pages up to a size, a few at a time. That bounds the memory, and a small page
// never waits behind a large one. No lane waits for a client: a page is sent after it has left.
type lane struct {
	changes int
	bytes   int64
	slots   *semaphore.Weighted
}

// New returns the feeds of a database.
func New(db *store.DB) *Service {
	return &Service{db: db, bodies: newBodies(), lanes: []lane{
		{changes: 50, bytes: 256 << 10, slots: semaphore.NewWeighted(16)},
		{changes: pageChanges, bytes: pageBytes, slots: semaphore.NewWeighted(3)},
		{changes: pageChanges, bytes: math.MaxInt64, slots: semaphore.NewWeighted(1)},
	}}
}

// Own returns the id of the subscription that holds what an agent can see.
func Own(agent store.Agent) string { return agent.ID }

// Page returns what changed after a version, for a caller who was just authenticated.
// The caller closes the answer.
func (s *Service) Page(ctx context.Context, c *store.Caller, subscription string, since int64) (*Answer, error) {
	if since >= c.Workspace.Version {
		return s.unchanged(ctx, c, subscription, since)
	}
	for i := 0; ; i++ { // the last lane takes every page
		answer, err := s.pageIn(ctx, s.lanes[i], c, subscription, since)
		if !errors.Is(err, errPastLane) {
			return answer, err
		}
	}
}

func (s *Service) unchanged(ctx context.Context, c *store.Caller, subscription string, since int64) (*Answer, error) {
	answer := &Answer{}
	err := s.db.Query(ctx, c.Workspace.ID, func(tx *store.Tx) error {
		audiences, err := audiencesOf(tx, c.Agent, subscription)
		if err != nil {
			return err
		}
		answer.Page = emptyPage(audiences, c.Workspace.Version)
		return stamp(tx, answer.Page, c.Workspace, since)
	})
	return answer, err
}

var errPastLane = errors.New("the page is too large for this lane")

func (s *Service) pageIn(ctx context.Context, l lane, c *store.Caller, subscription string, since int64) (*Answer, error) {
	if err := l.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.slots.Release(1)
	answer := &Answer{}
	err := s.db.Read(ctx, c.Workspace.ID, func(tx *store.Tx) error {
		p, err := planPage(tx, c, subscription, since, l.changes)
		if err != nil {
			return err
		}
		if err := stamp(tx, p.page, p.workspace, since); err != nil {
			return err
		}
		answer.Page = p.page
		if len(p.skills) > 0 {
			answer.skills, err = s.bodies.open(tx, p, l.bytes)
		}
		return err
	})
	return answer, err
}

// audiencesOf returns none if the agent is not entitled, or is no agent.
func audiencesOf(tx *store.Tx, agent store.Agent, subscription string) ([]store.Audience, error) {
	if agent.ID == "" {
		return nil, nil
	}
	if subscription == Own(agent) {
		return append(agent.AudiencesOf(subscription), store.Audience(agent.ID)), nil
	}
	if entitled, err := tx.Entitled(subscription, agent); !entitled {
		return nil, err
	}
	return agent.AudiencesOf(subscription), nil
}

func emptyPage(audiences []store.Audience, version int64) *feed.Page {
	page := &feed.Page{RemovedIDs: []string{}, Skills: []feed.Skill{}}
	if len(audiences) > 0 {
		page.Active, page.LatestVersion = true, version
	}
	return page
}

// stamp sets the page's stamps. It costs an unchanged poll no query.
func stamp(tx *store.Tx, page *feed.Page, w store.Workspace, since int64) (err error) {
	stampOf := func(version int64) (string, error) {
		if version == w.Version {
			return w.Stamp, nil
		}
		return tx.Stamp(version)
	}
	if !page.Active {
		return nil
	}
	if page.SinceStamp, err = stampOf(since); err != nil {
		return err
	}
	page.LatestStamp, err = stampOf(page.LatestVersion)
	return err
}

// plan is a page, its skills without their files, and the size that those will have.
type plan struct {
	page      *feed.Page
	skills    []feed.Skill
	bytes     int64
	workspace store.Workspace
}

func planPage(tx *store.Tx, c *store.Caller, subscription string, since int64, mostChanges int) (*plan, error) {
	// The owner and the version must come from the same snapshot as the changes.
	c, err := tx.Refresh(c)
	if err != nil {
		return nil, err
	}
	audiences, err := audiencesOf(tx, c.Agent, subscription)
	if err != nil {
		return nil, err
	}
	changes, more, err := changesOf(tx, audiences, since, mostChanges)
	if err != nil {
		return nil, err
	}
	if more && mostChanges < pageChanges {
		return nil, errPastLane
	}
	ids := make([]string, len(changes))
	for i, change := range changes {
		ids[i] = change.SkillID
	}
	current, err := tx.SkillsByID(ids)
	if err != nil {
		return nil, err
	}

	p := &plan{page: emptyPage(audiences, c.Workspace.Version), workspace: c.Workspace}
	seen := make(map[string]bool, len(ids))
	for i, id := range ids {
		switch s := current[id]; {
		case seen[id]:
		case !isMember(s, audiences):
			p.page.RemovedIDs = append(p.page.RemovedIDs, id)
		case p.bytes > 0 && p.bytes+weight(s) > pageBytes:
			p.page.HasMore, p.page.LatestVersion = true, changes[i-1].Version
			return p, nil
		default:
			p.skills = append(p.skills, describe(s, c.Workspace, subscription))
			p.bytes += weight(s)
		}
		seen[id] = true
	}
	if more {
		p.page.HasMore, p.page.LatestVersion = true, changes[len(changes)-1].Version
	}
	return p, nil
}

// changesOf merges the audiences' oldest changes. Each is read one past the page's length, so none
// can have an unread change that is older than the page's last.
func changesOf(
	tx *store.Tx, audiences []store.Audience, since int64, most int,
) (changes []store.Change, more bool, err error) {
	for _, audience := range audiences {
		found, err := tx.Changes(audience, since, most+1, since == Whole)
		if err != nil {
			return nil, false, err
		}
		changes = append(changes, found...)
	}
	slices.SortFunc(changes, func(a, b store.Change) int { return cmp.Compare(a.Version, b.Version) })
	changes = slices.Compact(changes)
	return changes[:min(len(changes), most)], len(changes) > most, nil
}

// isMember is false for a nil skill, which was deleted.
func isMember(s *store.Skill, audiences []store.Audience) bool {
	return slices.ContainsFunc(s.Audiences(), func(a store.Audience) bool { return slices.Contains(audiences, a) })
}

func weight(s *store.Skill) int64 { return s.Size + int64(len(s.Steps)+len(s.Parameters)) }

func describe(s *store.Skill, w store.Workspace, subscription string) feed.Skill {
	described := feed.Skill{
		ID: s.ID, Name: s.Name, Description: s.Description, Kind: string(s.Kind()), Tags: append([]string{}, s.Tags...),
		Version: strconv.FormatInt(s.Revision, 10), Source: cmp.Or(s.Source, w.Name), UpdatedAt: s.UpdatedAt,
		Precedence: precedence(s, subscription), Steps: s.Steps, Parameters: s.Parameters,
	}
	if s.Dir != "" {
		described.Outside = &feed.Outside{Dir: s.Dir, Files: []feed.File{}}
	}
	return described
}

// publishedElsewhere is above every place that a source can give, and below every time of creation.
const publishedElsewhere = 10_000_000

// precedence orders the namesakes of one feed. First come those that were published to the
// subscription, in their source's order; then other published ones; then the rest, oldest first.
func precedence(s *store.Skill, subscription string) int64 {
	switch {
	case s.Namespace == string(store.Subscribers(subscription)):
		return s.Precedence
	case s.IsPublished():
		return publishedElsewhere + s.Precedence
	}
	return s.CreatedAt.UnixMilli()
}

package library

import (
	"cmp"
	"context"
	"math"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/rank"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/starter"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

const (
	defaultPerPage = 20
	maxPerPage     = 1000
)

// Lister pages through the skills that a human can see.
//
// A page needs its total, which SQL can only count row by row. So each workspace's order, rights
// and searchable text are kept in memory, and brought up to the workspace's version before every
// answer. That copy is only a cache: replicas need not know of each other.
type Lister struct {
	db      *store.DB
	indexes sync.Map // workspace id to *index
}

// NewLister returns a Lister that loads each workspace when it is first listed.
func NewLister(db *store.DB) *Lister { return &Lister{db: db} }

// Search selects a page of skills: by name or, if Query is not blank, the best match first.
type Search struct {
	Query string
	// Page counts from 1.
	Page, PerPage int
}

// List answers as of w.Version or later.
func (l *Lister) List(
	ctx context.Context, w store.Workspace, humanID string, r client.ListRequest,
) (*client.SkillList, error) {
	search := Search{Query: r.Query, Page: max(r.Page, 1), PerPage: min(cmp.Or(r.PerPage, defaultPerPage), maxPerPage)}
	list := &client.SkillList{Skills: []client.Skill{}, Page: search.Page, PerPage: search.PerPage}
	if r.View == "templates" {
		listTemplates(list, search, r.TemplateLocale)
		return list, nil
	}
	passes := func(rights *store.Rights) bool { return inView(rights, humanID, r.View) }
	found, total, err := l.Find(ctx, w, passes, search)
	if err == nil && total == 0 {
		list.DidYouMean, err = l.Suggest(ctx, w, passes, r.Query)
	}
	list.Total = total
	for _, s := range found {
		list.Skills = append(list.Skills, As(nil, humanID).summary(s))
	}
	return list, err
}

// Find returns a page of the skills whose rights pass, and how many there are on all pages.
// It answers as of w.Version or later.
func (l *Lister) Find(
	ctx context.Context, w store.Workspace, passes func(*store.Rights) bool, search Search,
) (found []*store.Skill, total int, err error) {
	ix, err := l.index(ctx, w)
	if err != nil {
		return nil, 0, err
	}
	ids, total := ix.find(passes, search)
	var byID map[string]*store.Skill
	err = l.db.Query(ctx, w.ID, func(tx *store.Tx) (err error) {
		byID, err = tx.SkillsByID(ids)
		return err
	})
	for _, id := range ids {
		if s := byID[id]; s != nil && passes(&s.Rights) {
			found = append(found, s)
		}
	}
	return found, total, err
}

// Suggest returns words to try in place of a query that found nothing, from the skills whose rights pass.
func (l *Lister) Suggest(
	ctx context.Context, w store.Workspace, passes func(*store.Rights) bool, query string,
) ([]string, error) {
	if strings.TrimSpace(query) == "" {
		return nil, nil
	}
	ix, err := l.index(ctx, w)
	if err != nil {
		return nil, err
	}
	return ix.suggest(passes, query), nil
}

// IDs returns those of all the skills whose rights pass.
func (l *Lister) IDs(ctx context.Context, w store.Workspace, passes func(*store.Rights) bool) (map[string]bool, error) {
	ix, err := l.index(ctx, w)
	if err != nil {
		return nil, err
	}
	ids, total := ix.find(passes, Search{Page: 1, PerPage: math.MaxInt32})
	set := make(map[string]bool, total)
	for _, id := range ids {
		set[id] = true
	}
	return set, nil
}

func (l *Lister) index(ctx context.Context, w store.Workspace) (*index, error) {
	kept, _ := l.indexes.LoadOrStore(w.ID, &index{})
	ix := kept.(*index)
	return ix, ix.catchUp(ctx, l.db, w)
}

func listTemplates(list *client.SkillList, search Search, locale string) {
	templates := starter.List(locale)
	ranker := func() (ix *rank.Index[*client.Skill]) {
		items := make([]*client.Skill, len(templates))
		for i := range templates {
			items[i] = &templates[i]
		}
		return ix.Update(items, func(t *client.Skill) rank.Doc { return searchText(t.Name, t.Slug, t.Description, t.Tags) })
	}
	positions, total := pageOf(search, len(templates), func(int) bool { return true }, ranker)
	list.Total = total
	for _, i := range positions {
		list.Skills = append(list.Skills, templates[i])
	}
}

// pageOf searches those of count items that keep accepts. It asks for their ranker only if there is a query.
func pageOf[T comparable](
	s Search, count int, keep func(i int) bool, ranker func() *rank.Index[T],
) (positions []int, total int) {
	first := int(min(int64(s.Page-1)*int64(s.PerPage), int64(count)))
	end := first + s.PerPage
	if strings.TrimSpace(s.Query) != "" {
		positions, total = ranker().Search(s.Query, end, keep)
		return positions[min(first, len(positions)):], total
	}
	for i := range count {
		if !keep(i) {
			continue
		}
		if first <= total && total < end {
			positions = append(positions, i)
		}
		total++
	}
	return positions, total
}

func inView(r *store.Rights, humanID, view string) bool {
	switch view {
	case "owned":
		return r.OwnerID == humanID
	case "shared":
		return r.OwnerID != humanID && r.Access(humanID) != store.None
	}
	return r.Access(humanID) != store.None
}

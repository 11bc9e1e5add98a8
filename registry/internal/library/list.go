package library

import (
	"cmp"
	"context"
	"sync"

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

// List answers as of w.Version or later.
func (l *Lister) List(
	ctx context.Context, w store.Workspace, humanID string, r client.ListRequest,
) (*client.SkillList, error) {
	perPage := min(cmp.Or(r.PerPage, defaultPerPage), maxPerPage)
	list := &client.SkillList{Skills: []client.Skill{}, Page: max(r.Page, 1), PerPage: perPage}
	q := newQuery(r.Query)
	if r.View == "templates" {
		for _, t := range starter.List(r.TemplateLocale) {
			if q.matches(new(newSearchable(t.Name, t.Slug, t.Description, t.Tags))) && count(list) {
				list.Skills = append(list.Skills, t)
			}
		}
		return list, nil
	}

	kept, _ := l.indexes.LoadOrStore(w.ID, &index{})
	ix := kept.(*index)
	if err := ix.catchUp(ctx, l.db, w); err != nil {
		return nil, err
	}
	var ids []string
	ix.each(func(rights *store.Rights) bool { return inView(rights, humanID, r.View) }, func(e *listed) {
		if q.matches(&e.text) && count(list) {
			ids = append(ids, e.key.ID)
		}
	})
	err := l.db.Query(ctx, w.ID, func(tx *store.Tx) error {
		found, err := tx.SkillsByID(ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if s := found[id]; s != nil && inView(&s.Rights, humanID, r.View) {
				list.Skills = append(list.Skills, As(tx, humanID).summary(s))
			}
		}
		return nil
	})
	return list, err
}

// count adds a match to the total, and reports whether it falls on the page.
func count(list *client.SkillList) bool {
	list.Total++
	last := int64(list.Page) * int64(list.PerPage)
	return int64(list.Total) <= last && int64(list.Total) > last-int64(list.PerPage)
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

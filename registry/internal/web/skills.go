package web

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/skilldriver/skilldriver/registry/internal/fleet"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

const maxQuery = 1000

// skillCard is what a list shows of a skill.
type skillCard struct {
	*store.Skill
	// Owner is a name, or empty for a published skill.
	Owner string
	// Reaches names those of the skill's subscriptions that the human may know of.
	Reaches []string
	Block   *store.Block
}

func newSkillCard(tx *store.Tx, reviewer library.Human, s *store.Skill) (card *skillCard, err error) {
	card = &skillCard{Skill: s}
	mayChange := s.Access(reviewer.ID()) == store.Write || s.Access(reviewer.ID()) == store.Manage
	for _, id := range s.Subscriptions {
		if mayChange || reviewer.Sees(&store.Rights{Subscriptions: []string{id}}) {
			card.Reaches = append(card.Reaches, id)
		}
	}
	if card.Block, err = fleet.BlockOf(tx, s); err != nil || s.OwnerID == "" {
		return card, err
	}
	owner, err := tx.Human(s.OwnerID)
	if owner != nil {
		card.Owner = owner.Name
	}
	return card, err
}

// reviewer outlives its transaction, so it is good only for Sees.
func (s *Site) reviewer(v *visit) (reviewer library.Human, err error) {
	err = s.read(v, func(_ *store.Tx, h library.Human) error {
		reviewer = h
		return nil
	})
	return reviewer, err
}

// noSkills is the data of a list that is empty.
type noSkills struct {
	paged[*skillCard]
	DidYouMean []string
}

func (s *Site) skills(v *visit) error {
	reviewer, err := s.reviewer(v)
	if err != nil {
		return err
	}
	search := library.Search{Query: fmt.Sprintf("%.*s", maxQuery, v.Query("q")), Page: v.pageNumber(), PerPage: perPage}
	found, total, err := s.Lister.Find(v.r.Context(), v.Caller.Workspace, reviewer.Sees, search)
	if err != nil {
		return err
	}
	pager, err := v.pager(total, perPage)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		words, err := s.Lister.Suggest(v.r.Context(), v.Caller.Workspace, reviewer.Sees, search.Query)
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, "skills", "Skills", noSkills{DidYouMean: words})
	}
	return s.renderCards(v, "skills", paged[*store.Skill]{found, pager})
}

func (s *Site) deleted(v *visit) error {
	var found []*store.Skill
	err := s.read(v, func(_ *store.Tx, reviewer library.Human) error {
		deleted, err := reviewer.Deleted()
		found = slices.Grow(found[:0], len(deleted))
		for i := range deleted {
			found = append(found, &deleted[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	page, err := pageOf(v, found)
	if err != nil {
		return err
	}
	return s.renderCards(v, "deleted", page)
}

func (s *Site) renderCards(v *visit, name string, page paged[*store.Skill]) error {
	cards := paged[*skillCard]{make([]*skillCard, len(page.Items)), page.Pager}
	err := s.read(v, func(tx *store.Tx, reviewer library.Human) (err error) {
		for i, skill := range page.Items {
			if cards.Items[i], err = newSkillCard(tx, reviewer, skill); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, name, "Skills", cards)
}

// skillPage is the data of the pages below one skill's heading, which may be a deleted skill's.
type skillPage[T any] struct {
	Skill      *skillCard
	MayRestore bool
	Part       T
}

// showSkill returns the handler of such a page. part reads what is particular to it.
func showSkill[T any](s *Site, name string, part func(*visit, *store.Tx, *store.Skill) (T, error)) func(*visit) error {
	return func(v *visit) error {
		var page skillPage[T]
		err := s.read(v, func(tx *store.Tx, reviewer library.Human) error {
			skill, err := reviewer.Past(v.r.PathValue("id"))
			if err != nil {
				return err
			}
			page.MayRestore = reviewer.MayRestore(skill)
			if page.Skill, err = newSkillCard(tx, reviewer, skill); err != nil {
				return err
			}
			page.Part, err = part(v, tx, skill)
			return err
		})
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, name, page.Skill.Name, page)
	}
}

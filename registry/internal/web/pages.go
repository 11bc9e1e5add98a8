package web

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/approval"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	previewLength = 4000
	maxQuery      = 1000
)

// pager holds the addresses of the neighbouring pages, where there are any.
type pager struct{ Previous, Next string }

func (v *visit) pageNumber() int {
	page, _ := strconv.ParseInt(v.r.URL.Query().Get("page"), 10, 30)
	return max(int(page), 1)
}

func (v *visit) pager(hasMore bool) (p pager) {
	link := func(page int) string {
		query := v.r.URL.Query()
		query.Set("page", strconv.Itoa(page))
		return "?" + query.Encode()
	}
	if v.pageNumber() > 1 {
		p.Previous = link(v.pageNumber() - 1)
	}
	if hasMore {
		p.Next = link(v.pageNumber() + 1)
	}
	return p
}

type requestList struct {
	Requests []request
	Pager    pager
}

type request struct {
	client.Approval
	// Skill is nil if it is Gone, or if the human cannot see it.
	Skill *client.Skill
	Gone  bool
	// Cut is set if Skill.Content is only the beginning.
	Cut bool
}

func (s *Site) pending(v *visit) error { return s.requests(v, false, "pending", "Requests") }
func (s *Site) history(v *visit) error { return s.requests(v, true, "history", "History") }

func (s *Site) requests(v *visit, decided bool, name, title string) error {
	var data requestList
	err := s.DB.Read(v.r.Context(), v.Caller.Workspace.ID, func(tx *store.Tx) error {
		list, err := approval.List(tx, v.Caller, client.ApprovalsRequest{Decided: decided, Page: v.pageNumber()})
		if err != nil {
			return err
		}
		data = requestList{Requests: make([]request, len(list.Approvals)), Pager: v.pager(list.HasMore)}
		for i, a := range list.Approvals {
			if data.Requests[i], err = withSkill(tx, v.Caller.Human.ID, a); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, name, title, data)
}

func withSkill(tx *store.Tx, humanID string, a client.Approval) (request, error) {
	skill, err := library.As(tx, humanID).Get(a.SkillID)
	if skills.CodeOf(err) == skills.CodeSkillNotFound {
		hidden, err := tx.Skill(a.SkillID)
		return request{Approval: a, Gone: hidden == nil}, err
	} else if err != nil {
		return request{}, err
	}
	whole := len(skill.Content)
	skill.Content = fmt.Sprintf("%.*s", previewLength, skill.Content)
	return request{Approval: a, Skill: skill, Cut: len(skill.Content) < whole}, nil
}

func (s *Site) decide(decision client.Status) func(*visit) error {
	return func(v *visit) error {
		if _, err := approval.Decide(v.r.Context(), s.DB, v.Caller, v.r.PathValue("id"), decision); err != nil {
			return err
		}
		return v.redirect("/?decided=" + string(decision))
	}
}

// Decided returns the decision that led to this page, if one did.
func (v *visit) Decided() string { return v.r.URL.Query().Get("decided") }

type skillList struct {
	*client.SkillList
	Query string
	Pager pager
}

func (s *Site) skills(v *visit) error {
	query := fmt.Sprintf("%.*s", maxQuery, v.r.URL.Query().Get("q"))
	request := client.ListRequest{Query: query, Page: v.pageNumber()}
	list, err := s.Lister.List(v.r.Context(), v.Caller.Workspace, v.Caller.Human.ID, request)
	if err != nil {
		return err
	}
	hasMore := list.Page*list.PerPage < list.Total
	return v.render(http.StatusOK, "skills", "Skills", skillList{list, query, v.pager(hasMore)})
}

func (s *Site) skill(v *visit) error {
	var skill *client.Skill
	err := s.DB.Read(v.r.Context(), v.Caller.Workspace.ID, func(tx *store.Tx) (err error) {
		skill, err = library.As(tx, v.Caller.Human.ID).Get(v.r.PathValue("id"))
		return err
	})
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "skill", skill.Name, skill)
}

package web

import (
	"net/http"
	"net/url"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/approval"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// request is an agent's request to delete a skill, and what has become of that skill.
type request struct {
	client.Approval
	// Skill is nil if it was purged, or if the human cannot see it.
	Skill *skillCard
	// Doomed is set while an approved request can still delete the skill.
	Gone, Doomed bool
	// Shown is the version that the request is for. It is set on a pending request's own page.
	Shown *fileView
}

func newRequest(tx *store.Tx, reviewer library.Human, a client.Approval) (request, error) {
	fate, err := approval.FateOf(tx, &a)
	if err != nil {
		return request{}, err
	}
	r := request{Approval: a, Gone: fate == approval.Gone, Doomed: fate == approval.Doomed}
	skill, err := reviewer.Past(a.SkillID)
	if skills.CodeOf(err) == skills.CodeSkillNotFound {
		return r, nil
	} else if err != nil {
		return r, err
	}
	r.Skill, err = newSkillCard(tx, reviewer, skill)
	return r, err
}

func (s *Site) pending(v *visit) error { return s.requests(v, false, "pending", "Requests") }
func (s *Site) decided(v *visit) error { return s.requests(v, true, "decided", "Requests") }

func (s *Site) requests(v *visit, decided bool, name, title string) error {
	var data paged[request]
	err := s.read(v, func(tx *store.Tx, reviewer library.Human) error {
		list, err := approval.List(tx, v.Caller, client.ApprovalsRequest{Decided: decided, Page: v.pageNumber()})
		if err != nil {
			return err
		}
		if data.Pager, err = v.pager(list.Total, approval.PageSize); err != nil {
			return err
		}
		data.Items = make([]request, len(list.Approvals))
		for i, a := range list.Approvals {
			if data.Items[i], err = newRequest(tx, reviewer, a); err != nil {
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

// request asks for the confirmation of a pending request, and tells the outcome of any other.
func (s *Site) request(v *visit) error {
	var data request
	err := s.read(v, func(tx *store.Tx, reviewer library.Human) error {
		a, err := approval.Get(tx, v.Caller, v.r.PathValue("id"))
		if err != nil {
			return err
		}
		data, err = newRequest(tx, reviewer, *a)
		if err != nil || a.Status != client.Pending || data.Skill == nil || data.Gone {
			return err
		}
		// A new revision would have outdated the request, so the latest is the one that it is for.
		data.Shown, err = newFileView(tx, data.Skill.Skill, fileRequest{})
		return err
	})
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "request", "Request to delete “"+data.SkillName+"”", data)
}

// decide leads to the request's own page, where a second click finds no other request to decide.
func (s *Site) decide(decision client.Status) func(*visit) error {
	return func(v *visit) error {
		id := v.r.PathValue("id")
		outcome := redirect("/approvals/" + url.PathEscape(id))
		_, err := approval.Decide(v.r.Context(), s.DB, v.Caller, id, decision)
		if skills.CodeOf(err) == skills.CodeConflict {
			return outcome + "?late=1"
		} else if err != nil {
			return err
		}
		return outcome
	}
}

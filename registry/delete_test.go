package registry_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

func (w *world) requestDelete(name string) (client.DeleteRequest, string) {
	request := client.DeleteRequest{SkillID: w.create(w.ant, name).ID, RequestID: "drop " + name}
	result := got(w.ant.Delete(w.ctx, request))
	same(w.t, "the first answer", result.Status, client.Pending)
	return request, result.ApprovalID
}

func TestDeleteWaitsForApproval(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		keep, rejected := w.requestDelete("keep")
		drop, approved := w.requestDelete("drop")
		same(t, "a replay", *got(w.ant.Delete(w.ctx, drop)), client.DeleteResult{Status: client.Pending, ApprovalID: approved})
		wantCode(t, errOf(w.ant.Delete(w.ctx, client.DeleteRequest{SkillID: keep.SkillID, RequestID: drop.RequestID})), "conflict")
		same(t, "pending", len(got(w.ann.Approvals(w.ctx, client.ApprovalsRequest{})).Approvals), 2)

		got(w.ann.Reject(w.ctx, rejected))
		decision := got(w.ann.Approve(w.ctx, approved))
		same(t, "the decision", []string{decision.Summary, decision.DecidedBy, decision.AgentName}, []string{"Delete “drop” (drop, version 1)", w.setup.HumanID, "ant"})
		same(t, "the decision again", got(w.ann.Approve(w.ctx, approved)), decision)
		wantCode(t, errOf(w.ann.Approve(w.ctx, rejected)), "conflict")
		wantCode(t, errOf(w.ann.Reject(w.ctx, approved)), "conflict")
		same(t, "approval alone deletes nothing", w.names(w.ant, client.ListRequest{}), "drop keep")

		sibling := w.client(w.url, got(w.AddAgent(w.ctx, "sibling", "ann", registry.AgentScopedMutation)).Secret)
		same(t, "another agent with that request id", got(sibling.Delete(w.ctx, drop)).Status, client.Pending)
		wantCode(t, errOf(w.ant.Delete(w.ctx, client.DeleteRequest{SkillID: keep.SkillID, RequestID: drop.RequestID})), "conflict")
		for range 2 {
			same(t, "rejected", *got(w.ant.Delete(w.ctx, keep)), client.DeleteResult{Status: client.Rejected, ApprovalID: rejected})
			same(t, "approved", *got(w.ant.Delete(w.ctx, drop)), client.DeleteResult{Status: client.Deleted, ApprovalID: approved})
		}
		same(t, "the skills", w.names(w.ant, client.ListRequest{}), "keep")
		wantCode(t, errOf(w.ant.Delete(w.ctx, client.DeleteRequest{SkillID: drop.SkillID, RequestID: "new"})), "skill_not_found")

		successor := w.create(w.ant, "drop")
		got(w.ant.Delete(w.ctx, drop))
		check(t, errOf(w.ant.Get(w.ctx, successor.ID)))
		same(t, "the history", len(got(w.ann.Approvals(w.ctx, client.ApprovalsRequest{Decided: true})).Approvals), 2)
	})
}

func TestApprovedReplayChecksAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.addBob()
		request, id := w.requestDelete("fig")
		got(w.ann.Approve(w.ctx, id))
		replay := func() error { return errOf(w.ant.Delete(w.ctx, request)) }

		check(t, w.SetAgent(w.ctx, "ant", "", registry.ReadOnly))
		wantCode(t, replay(), "forbidden")
		check(t, w.SetAgent(w.ctx, "ant", "bob", registry.AgentScopedMutation))
		wantCode(t, replay(), "skill_not_found")
		check(t, w.Grant(w.ctx, "fig", "bob", registry.AccessWrite))
		wantCode(t, replay(), "forbidden")
		same(t, "the skills", len(got(w.Skills(w.ctx, ""))), 1)

		check(t, w.Grant(w.ctx, "fig", "bob", registry.AccessManage))
		check(t, replay())
		same(t, "the skills", len(got(w.Skills(w.ctx, ""))), 0)
	})
}

func TestANewOwnerGetsNoneOfTheAgentsEarlierRequests(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		token, _ := w.addBob()
		bob := w.client(w.url, token)
		request, id := w.requestDelete("fig")
		_, decided := w.requestDelete("plum")
		got(w.ann.Reject(w.ctx, decided))
		check(t, w.SetAgent(w.ctx, "ant", "bob", ""))

		for _, history := range []bool{false, true} {
			same(t, "what the new owner sees", got(bob.Approvals(w.ctx, client.ApprovalsRequest{Decided: history})).Total, 0)
		}
		wantCode(t, errOf(bob.Approve(w.ctx, id)), "not_found")
		wantCode(t, errOf(w.ann.Approve(w.ctx, id)), "conflict")
		wantCode(t, errOf(w.ant.Delete(w.ctx, request)), "skill_not_found")

		check(t, w.Grant(w.ctx, "fig", "bob", registry.AccessManage))
		got(bob.Approve(w.ctx, got(w.ant.Delete(w.ctx, request)).ApprovalID))
		same(t, "once the new owner may delete it", got(w.ant.Delete(w.ctx, request)).Status, client.Deleted)
	})
}

func TestAnApprovalHoldsOnlyForTheRevisionShown(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		for _, name := range []string{"pending", "approved"} {
			request, old := w.requestDelete(name)
			if name == "approved" {
				got(w.ann.Approve(w.ctx, old))
			}
			w.setText(request.SkillID, "Nobody has seen this.")
			wantCode(t, errOf(w.ann.Approve(w.ctx, old)), "conflict")
			other := client.DeleteRequest{SkillID: w.create(w.ant, "other").ID, RequestID: request.RequestID}
			wantCode(t, errOf(w.ant.Delete(w.ctx, other)), "conflict")

			again := got(w.ant.Delete(w.ctx, request))
			same(t, "the repeated request", again.Status, client.Pending)
			wantCode(t, errOf(w.ann.Approve(w.ctx, old)), "conflict")
			same(t, "the new approval's version", got(w.ann.Approve(w.ctx, again.ApprovalID)).Version, 2)
			same(t, "after that approval", got(w.ant.Delete(w.ctx, request)).Status, client.Deleted)

			got(w.Restore(w.ctx, request.SkillID, 1))
			same(t, "after a restore", got(w.ant.Delete(w.ctx, request)).Status, client.Pending)
		}
	})
}

func TestAHumanWhoLostASkillCanOnlyReject(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.addBob()
		_, id := w.requestDelete("fig")
		check(t, w.SetSkill(w.ctx, "fig", "bob", ""))
		wantCode(t, errOf(w.ann.Approve(w.ctx, id)), "forbidden")
		same(t, "the rejection", got(w.ann.Reject(w.ctx, id)).Status, client.Rejected)
	})
}

func TestApprovalsArePaged(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		id := w.create(w.ant, "fig").ID
		for i := range 51 {
			got(w.ant.Delete(w.ctx, client.DeleteRequest{SkillID: id, RequestID: fmt.Sprint(i)}))
		}
		seen := map[string]bool{}
		for page := 1; page <= 2; page++ {
			list := got(w.ann.Approvals(w.ctx, client.ApprovalsRequest{Page: page}))
			same(t, "the total", list.Total, 51)
			same(t, "has_more", list.HasMore, page == 1)
			for _, a := range list.Approvals {
				seen[a.RequestID] = true
			}
		}
		same(t, "requests", len(seen), 51)
	})
}

func TestFiftyReplaysOnTwoReplicas(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, other := w.replica()
		agents := []*client.Client{w.ant, w.client(other, w.setup.AgentToken)}
		request := client.DeleteRequest{SkillID: w.create(w.ant, "fig").ID, RequestID: "once"}
		replay := func() client.DeleteResult {
			var all sync.WaitGroup
			results := make([]client.DeleteResult, 50)
			for i := range results {
				all.Go(func() {
					if result, err := agents[i%2].Delete(w.ctx, request); err != nil {
						t.Error(err)
					} else {
						results[i] = *result
					}
				})
			}
			all.Wait()
			for _, result := range results {
				same(t, "a replay", result, results[0])
			}
			return results[0]
		}
		first := replay()
		same(t, "before the decision", first.Status, client.Pending)
		same(t, "approvals", len(got(w.ann.Approvals(w.ctx, client.ApprovalsRequest{})).Approvals), 1)
		got(w.ann.Approve(w.ctx, first.ApprovalID))
		same(t, "after it", replay(), client.DeleteResult{Status: client.Deleted, ApprovalID: first.ApprovalID})
		same(t, "audited submissions and deletions", []int{strings.Count(w.log.String(), "approval.submit"), strings.Count(w.log.String(), "skill.delete")}, []int{1, 1})
	})
}

func TestOnlyOneOfTwoOppositeDecisionsWins(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, other := w.replica()
		far := w.client(other, w.setup.HumanToken)
		for i := range 10 {
			_, id := w.requestDelete(fmt.Sprint(i))
			rejected := make(chan error)
			go func() { rejected <- errOf(far.Reject(w.ctx, id)) }()
			if approve, reject := errOf(w.ann.Approve(w.ctx, id)), <-rejected; (approve == nil) == (reject == nil) {
				t.Fatalf("approve: %v; reject: %v", approve, reject)
			}
		}
	})
}

package globalskills

import (
	"maps"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
)

// A history is what a host has said of one ref. All credentials share it; who
// may use it is up to [freshness.Verdicts].
type history struct {
	// Revisions are those that were served, newest first. There are several
	// because starts with different specs share the history.
	Revisions []confirmation `json:"revisions,omitempty"`
	// Gone holds the host's words, if it no longer has the ref.
	Gone string `json:"gone,omitempty"`
	// Withdrawn holds the skills that were refused or gone on their own, by selector.
	Withdrawn map[string]withdrawal `json:"withdrawn,omitempty"`
	// Referrals holds where the marketplace last had the plugins that lie elsewhere, by selector.
	Referrals map[string]source.Referral `json:"referrals,omitempty"`
	Updated   time.Time                  `json:"updated"`
}

// A confirmation says that the ref named a revision at some time.
type confirmation struct {
	source.Revision
	At time.Time `json:"at"`
	// Snapshots holds the keys of those that were served of the revision, newest first.
	Snapshots []string `json:"snapshots,omitempty"`
}

type withdrawal struct {
	Outcome freshness.Outcome `json:"outcome"`
	Reason  string            `json:"reason"`
}

// maxRemembered bounds the revisions of a history, and the snapshots of a revision.
const maxRemembered = 8

func (h history) revisions() []source.Revision {
	var revisions []source.Revision
	for _, confirmed := range h.Revisions {
		revisions = append(revisions, confirmed.Revision)
	}
	return revisions
}

func (h *history) confirm(served *revisionCopy) {
	newest := confirmation{Revision: served.revision, At: h.Updated, Snapshots: []string{served.key}}
	var older []confirmation
	for _, old := range h.Revisions {
		if old.ID != newest.ID {
			older = append(older, old)
			continue
		}
		for _, key := range old.Snapshots {
			if key != served.key && len(newest.Snapshots) < maxRemembered {
				newest.Snapshots = append(newest.Snapshots, key)
			}
		}
	}
	h.Revisions = append([]confirmation{newest}, older[:min(len(older), maxRemembered-1)]...)
}

func (j *job) historyKey() string { return j.Key() + " v" + sealed.Format }

// readHistory takes the previous result's history where the cache has lost it or could not store it.
func (j *job) readHistory() history {
	data, _ := j.Cache.ReadRecord(j.historyKey())
	stored, _ := sealed.Decode[history](j.historyKey(), data) // without it there is just nothing to fall back on
	if j.previous.history.Updated.After(stored.Updated) {
		return j.previous.history
	}
	return stored
}

// updateHistory records what the host has said of the ref and of each target.
func (j *job) updateHistory() {
	now := time.Now().UTC() // a local time would load the time zone
	access := j.host.access
	if access.Outcome == freshness.Gone && len(j.history.Revisions) > 0 {
		j.writeHistory(history{Gone: access.Err.Error(), Updated: now})
	}
	if access.Outcome != freshness.Answered {
		return
	}
	next := history{Revisions: j.history.Revisions, Withdrawn: map[string]withdrawal{}, Updated: now}
	maps.Copy(next.Withdrawn, j.history.Withdrawn)
	next.Referrals = map[string]source.Referral{}
	maps.Copy(next.Referrals, j.history.Referrals)
	for _, t := range j.targets {
		switch reply := j.reply(t); reply.Outcome {
		case freshness.Answered:
			next.confirm(t.copy)
			delete(next.Withdrawn, t.spec.Skill)
			delete(next.Referrals, t.spec.Skill)
			if referral := t.referralInCopy(); referral != nil {
				next.Referrals[t.spec.Skill] = *referral
			}
		case freshness.Refused, freshness.Gone:
			next.Withdrawn[t.spec.Skill] = withdrawal{reply.Outcome, reply.Err.Error()}
		case freshness.Outage:
		}
	}
	j.writeHistory(next)
}

func (j *job) writeHistory(next history) {
	j.history = next
	data, err := sealed.Encode(j.historyKey(), j.history)
	if err == nil {
		err = j.Cache.WriteRecord(j.historyKey(), data)
	}
	switch {
	case err == nil:
	case j.history.Gone != "":
		j.cacheFault = err // a later outage would bring the skills back
	default:
		j.Logger.Warn("the fetched revision was not recorded", "repo", j.Name(), "error", err)
	}
}

// lastRef returns the ref as the lock or the host last gave it. Only they can tell where the ref of a web URL ends.
func (j *job) lastRef() string {
	if pins := j.targets[0].pins; pins != nil {
		return pins[0].Ref
	}
	if past := j.readHistory().Revisions; len(past) > 0 {
		return past[0].Ref
	}
	return j.Ref
}

package freshness

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// Short-lived tokens keep changing, so each list drops its oldest credential
// when it is full. Grants never push out a refusal.
const (
	maxGrants   = 64
	maxRefusals = 1024
)

// A Store keeps small records that processes share. A *cache.Dir is one, even if nil.
type Store interface {
	// ReadRecord fails if there is no such record.
	ReadRecord(key string) ([]byte, error)
	// UpdateRecord replaces a record, or nil if there is none, with what update
	// makes of it, while no other update runs.
	UpdateRecord(key string, update func(old []byte) ([]byte, error)) error
	// DeleteRecord succeeds if there is no such record.
	DeleteRecord(key string) error
}

// Verdicts is the memory of which credentials the host of one source granted
// and refused.
//
// A refusal binds the credential that was refused, until the host grants it
// again. A credential that the host has never judged follows the host's latest
// verdict on any credential.
//
// A credential is any text that is the same for the same token, key or
// anonymous caller. Only a hash of it is stored. The empty text stands for a
// credential that could not be found out, and is never judged.
type Verdicts struct {
	Store Store
	// Source names what access is granted to, without secrets. For a git
	// repository it is githost.Repo.Key, so that skills and clones agree.
	Source string
}

// A ledger is the stored form of Verdicts. Its lists hold hashes of credentials, newest first.
type ledger struct {
	LatestRefused bool     `json:"latest_refused,omitempty"`
	Granted       []string `json:"granted,omitempty"`
	Refused       []string `json:"refused,omitempty"`
	// Reason is what the host said at the latest refusal.
	Reason string `json:"reason,omitempty"`
}

// ledgerKey holds the version of the format.
func (v Verdicts) ledgerKey() string { return v.Source + " verdicts v1" }

// blanketKey is where earlier releases note a refusal, without saying of whom.
// That refusal binds every credential until the host grants one.
func (v Verdicts) blanketKey() string { return v.Source + " refused" }

// Standing returns the verdict that binds a credential while the host cannot be
// asked: Refused, with the words of the host's latest refusal, or else Outage.
//
// Finding out the credential can be slow, so Standing calls that function only
// if the host has refused somebody.
func (v Verdicts) Standing(credential func() string) (verdict Outcome, reason string) {
	if words, err := v.Store.ReadRecord(v.blanketKey()); err == nil {
		return Refused, shorten(string(words))
	}
	known := v.read()
	if !known.LatestRefused && len(known.Refused) == 0 {
		return Outage, ""
	}
	id := v.hash(credential())
	followsLatest := !slices.Contains(known.Granted, id)
	if slices.Contains(known.Refused, id) || followsLatest && known.LatestRefused {
		return Refused, known.Reason
	}
	return Outage, ""
}

// Record notes what came of asking the host with a credential; cause is the
// error of a refusal. It writes nothing if that changes nothing, as after an outage.
func (v Verdicts) Record(credential string, outcome Outcome, cause error) error {
	if outcome == Outage {
		return nil
	}
	id, refused := v.hash(credential), outcome == Refused
	if !v.read().reflects(id, refused) {
		err := v.Store.UpdateRecord(v.ledgerKey(), func(old []byte) ([]byte, error) {
			return json.Marshal(decodeLedger(old).with(id, refused, cause))
		})
		if err != nil {
			return fmt.Errorf("remember the host's answer: %w", err)
		}
	}
	if refused {
		return nil
	}
	return v.Store.DeleteRecord(v.blanketKey())
}

func (v Verdicts) read() ledger {
	data, err := v.Store.ReadRecord(v.ledgerKey())
	if err != nil {
		return ledger{}
	}
	return decodeLedger(data)
}

// decodeLedger takes a damaged record for a refusal, since it may have held one.
func decodeLedger(data []byte) ledger {
	var known ledger
	if data != nil && json.Unmarshal(data, &known) != nil {
		return ledger{LatestRefused: true, Reason: "the cache's record of the host's answers is damaged"}
	}
	return known
}

// hash includes the source, so that records do not show which sources share a credential.
func (v Verdicts) hash(credential string) string {
	if credential == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(v.Source + "\x00" + credential))
	return hex.EncodeToString(sum[:8])
}

// reflects reports whether the ledger holds this verdict already.
func (l ledger) reflects(id string, refused bool) bool {
	judged := l.Granted
	if refused {
		judged = l.Refused
	}
	return l.LatestRefused == refused && (id == "" || slices.Contains(judged, id))
}

func (l ledger) with(id string, refused bool, cause error) ledger {
	l.LatestRefused = refused
	if refused {
		l.Reason = shorten(fmt.Sprint(cause))
	}
	if id == "" {
		return l
	}
	same := func(other string) bool { return other == id }
	l.Granted, l.Refused = slices.DeleteFunc(l.Granted, same), slices.DeleteFunc(l.Refused, same)
	if refused {
		l.Refused = prepend(l.Refused, id, maxRefusals)
	} else {
		l.Granted = prepend(l.Granted, id, maxGrants)
	}
	return l
}

func prepend(list []string, id string, limit int) []string {
	return slices.Insert(list[:min(len(list), limit-1)], 0, id)
}

func shorten(reason string) string { return fmt.Sprintf("%.500s", reason) }

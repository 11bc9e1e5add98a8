package store

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// AuditEntry is one change in a workspace's audit trail.
type AuditEntry struct {
	// Number counts the workspace's entries from 1.
	Number int64     `json:"number"`
	At     time.Time `json:"at"`
	Action string    `json:"action"`
	// Actor is the id of a human or an agent, or "db:USER" for whoever worked directly on the database.
	Actor     string `json:"actor"`
	ActorName string `json:"actor_name"`
	// TokenID is that of the token that the actor used.
	TokenID string `json:"token_id,omitempty"`
	// Details says what was changed. Its keys depend on the action.
	Details map[string]string `json:"details"`
}

// actor is who makes a transaction's changes.
type actor struct {
	id, name, tokenID string
	// ownerID is the human as whom an agent acts.
	ownerID string
}

type auditLine struct {
	action string
	// attributes are keys and values in turn, as for slog.
	attributes []any
}

// Audit records a change. It is stored and logged if the transaction commits.
func (t *Tx) Audit(action string, attributes ...any) {
	t.audit = append(t.audit, auditLine{action, attributes})
}

func auditColumns(e *AuditEntry) []any {
	return []any{&e.Number, asMillis{&e.At}, &e.Action, &e.Actor, &e.ActorName, &e.TokenID, asJSON{&e.Details}}
}

// AuditTrail returns up to limit of the entries with a number below before, newest first.
func (t *Tx) AuditTrail(before int64, limit int) ([]AuditEntry, error) {
	return all(t, auditColumns, `SELECT number, created_at, action, actor, actor_name, token_id, details FROM audit
		WHERE workspace_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3`, t.workspace, before, limit)
}

func (t *Tx) storeAudit() error {
	if len(t.audit) == 0 || t.workspaceRemoved {
		return nil
	}
	last, err := one(t, single[int64], `SELECT COALESCE(MAX(number), 0) FROM audit WHERE workspace_id = $1`,
		t.workspace)
	if err != nil {
		return err
	}
	entry := AuditEntry{Number: *last, At: Now(), Actor: t.actor.id, ActorName: t.actor.name, TokenID: t.actor.tokenID}
	for _, line := range t.audit {
		entry.Number++
		entry.Action, entry.Details = line.action, detailsOf(slices.Concat(line.attributes, t.actor.onBehalfOf()))
		err := t.exec(`INSERT INTO audit VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			append([]any{t.workspace}, auditColumns(&entry)...)...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tx) logAudit() {
	for _, line := range t.audit {
		t.db.log.InfoContext(t.ctx, "audit", slices.Concat([]any{"action", line.action}, line.attributes,
			[]any{"workspace", t.workspace, "actor", t.actor.id}, t.actor.onBehalfOf())...)
	}
}

func (a actor) onBehalfOf() []any {
	if a.ownerID == "" {
		return nil
	}
	return []any{"owner", a.ownerID}
}

// detailsOf writes text as it is, and any other value as JSON. It leaves out what is empty.
func detailsOf(attributes []any) map[string]string {
	details := map[string]string{}
	for pair := range slices.Chunk(attributes, 2) {
		text := fmt.Sprint(pair[1])
		if reflect.ValueOf(pair[1]).Kind() != reflect.String {
			encoded, _ := json.Marshal(pair[1]) // the values are numbers, lists and maps of text
			text = string(encoded)
		}
		if text != "" && text != "null" {
			details[fmt.Sprint(pair[0])] = text
		}
	}
	return details
}

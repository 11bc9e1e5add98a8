package store

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"strings"
	"time"
)

// NewID returns prefix, an underscore and 70 random bits.
func NewID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:14]) }

// NewSkillID returns a random id. Those of one transaction begin alike, so that a batch of skills
// lies together in each index, and costs a few pages to write and to read in place of one for each skill.
func (t *Tx) NewSkillID() string {
	const shared = len("sk_") + 3
	id := NewID("sk")
	t.firstSkillID = cmp.Or(t.firstSkillID, id)
	return t.firstSkillID[:shared] + id[shared:]
}

// Now returns the time, as exactly as it is stored.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// asJSON stores the value that it points to as JSON text.
type asJSON struct{ target any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.target)
	return string(data), err
}

func (j asJSON) Scan(source any) error {
	var text sql.NullString
	if err := text.Scan(source); err != nil || text.String == "null" {
		return err
	}
	return json.Unmarshal([]byte(text.String), j.target)
}

// asMillis stores a time as Unix milliseconds, and the zero time as 0.
type asMillis struct{ target *time.Time }

func (m asMillis) Value() (driver.Value, error) {
	if m.target.IsZero() {
		return int64(0), nil
	}
	return m.target.UnixMilli(), nil
}

func (m asMillis) Scan(source any) error {
	var millis sql.NullInt64
	err := millis.Scan(source)
	if millis.Int64 != 0 {
		*m.target = time.UnixMilli(millis.Int64).UTC()
	}
	return err
}

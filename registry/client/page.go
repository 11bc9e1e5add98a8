package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/skilldriver/skilldriver/feed"
)

// Limits on one page, which is decoded whole: "{}," is three bytes on the wire and hundreds in memory.
const (
	// maxPageChanges bounds the skills and removed ids together.
	maxPageChanges = 250_000
	// maxPageValues bounds all JSON values.
	maxPageValues = 3_000_000
)

// wirePage is a page as any server may write it.
type wirePage struct {
	feed.Page
	// These two must be present: {} is neither a revocation nor an empty feed.
	Active        *bool  `json:"active"`
	LatestVersion *int64 `json:"latest_version"`
	Skills        []struct {
		feed.Skill
		UpdatedAt string `json:"updated_at"`
	} `json:"skills"`
}

// parsePage decodes one answer of the feed. Only active and latest_version are required.
func parsePage(body []byte) (*feed.Page, error) {
	if hasTooManyValues(body) {
		return nil, fmt.Errorf("a page may hold at most %d changes and %d values; it must page its feed",
			maxPageChanges, maxPageValues)
	}
	var answer wirePage
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, err
	}
	switch {
	case answer.Active == nil:
		return nil, errors.New(`it has no "active"`)
	case !*answer.Active:
		return &feed.Page{}, nil
	case answer.LatestVersion == nil:
		return nil, errors.New(`it has no "latest_version"`)
	}
	page := answer.Page
	page.Active, page.LatestVersion = true, *answer.LatestVersion
	page.Skills = make([]feed.Skill, len(answer.Skills))
	for i, skill := range answer.Skills {
		updated, err := parseTime(skill.UpdatedAt)
		if err != nil {
			return nil, fmt.Errorf("the updated_at of the skill %.64q is not an RFC 3339 time", skill.ID)
		}
		skill.Skill.UpdatedAt = updated
		page.Skills[i] = skill.Skill
	}
	return &page, nil
}

// parseTime takes "" for no time, and a time without a zone for UTC.
func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if parsed, err := time.Parse(time.RFC3339, text); err == nil {
		return parsed, nil
	}
	return time.Parse("2006-01-02T15:04:05", text)
}

// hasTooManyValues counts, by the commas outside strings, what decoding would allocate.
func hasTooManyValues(body []byte) bool {
	if bytes.Count(body, []byte(",")) < maxPageChanges {
		return false
	}
	const listDepth = 2 // that of skills and removed_ids
	var depth, changes, values int
	var quoted bool
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
			if depth == listDepth {
				changes++
			}
		}
	}
	return changes >= maxPageChanges || values >= maxPageValues
}

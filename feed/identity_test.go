package feed

import (
	"strings"
	"testing"
)

func TestBaseURL(t *testing.T) {
	for raw, want := range map[string]string{
		"HTTPS://Skills.Example/\r\n":  "https://skills.example",
		"http://127.0.0.1:8080/Base//": "http://127.0.0.1:8080/Base",
		"skills.example":               "",
		"ftp://skills.example":         "",
		"https://me:hunter2@example":   "",
		"https://example?key=hunter2":  "",
	} {
		got, err := BaseURL(raw)
		if got != want || (err == nil) != (want != "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("BaseURL(%q) = %q, %v; want %q", raw, got, err, want)
		}
	}
}

func TestTokenHolder(t *testing.T) {
	for token, want := range map[string]string{
		NewToken("ag_abc", "SECRET"): "ag_abc",
		NewToken("hu_abc", "SECRET"): "hu_abc",
		"sd_live_eu_SECRET":          "",
		"sd_ag_abc_":                 "",
		"ag_abc_SECRET":              "",
		"":                           "",
	} {
		if got := TokenHolder(token); got != want {
			t.Errorf("TokenHolder(%q) = %q, want %q", token, got, want)
		}
	}
}

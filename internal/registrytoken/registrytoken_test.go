package registrytoken

import "testing"

func TestHolder(t *testing.T) {
	for token, want := range map[string]string{
		New("ag_abc", "SECRET"): "ag_abc",
		New("hu_abc", "SECRET"): "hu_abc",
		"sd_live_eu_SECRET":     "",
		"sd_ag_abc_":            "",
		"ag_abc_SECRET":         "",
		"":                      "",
	} {
		if got := Holder(token); got != want {
			t.Errorf("Holder(%q) = %q, want %q", token, got, want)
		}
	}
}

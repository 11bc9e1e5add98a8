// Package registrytoken is the form of a skilldriver registry's tokens, which name their holder.
package registrytoken

import (
	"slices"
	"strings"
)

const prefix = "sd_"

// New returns a token for the holder ag_… or hu_…. secret must hold no underscore.
func New(holderID, secret string) string { return prefix + holderID + "_" + secret }

// Holder returns the id in a token from New, or "" for a token of another form. The id
// survives rotation, so a client can find its catalog while the registry is down. It proves
// nothing, and a registry grants nothing by it.
func Holder(token string) string {
	rest, ours := strings.CutPrefix(strings.TrimSpace(token), prefix)
	parts := strings.Split(rest, "_")
	if !ours || len(parts) != 3 || slices.Contains(parts, "") {
		return ""
	}
	if kind := parts[0]; kind != "ag" && kind != "hu" {
		return ""
	}
	return parts[0] + "_" + parts[1]
}

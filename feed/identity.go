package feed

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

const tokenPrefix = "sd_"

// BaseURL checks a registry's URL and returns it in one spelling, without a final slash.
// Its errors do not quote the URL, which may hold a secret.
func BaseURL(raw string) (string, error) {
	base, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		return "", errors.New("the registry's URL must look like https://HOST or http://HOST:PORT")
	}
	if base.User != nil || base.RawQuery != "" || base.ForceQuery || base.Fragment != "" {
		return "", errors.New("the registry's URL must hold no user, password or query; the token is given separately")
	}
	base.Host = strings.ToLower(base.Host)
	return strings.TrimRight(base.String(), "/"), nil
}

// NewToken returns a token that names its holder, ag_… or hu_…. secret must hold no underscore.
func NewToken(holderID, secret string) string { return tokenPrefix + holderID + "_" + secret }

// TokenHolder returns the id in a token from NewToken, or "" for a token of another form. The id
// survives rotation, so a client can find its catalog while the registry is down. It proves
// nothing, and a registry grants nothing by it.
func TokenHolder(token string) string {
	rest, ours := strings.CutPrefix(strings.TrimSpace(token), tokenPrefix)
	parts := strings.Split(rest, "_")
	if !ours || len(parts) != 3 || slices.Contains(parts, "") {
		return ""
	}
	if kind := parts[0]; kind != "ag" && kind != "hu" {
		return ""
	}
	return parts[0] + "_" + parts[1]
}

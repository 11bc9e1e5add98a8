package weburl

import (
	"net/url"
	"slices"
	"strings"
)

// isSelector reports whether a parameter is one by which hosts choose a version or a part. Any other may be a secret.
func isSelector(parameter string) bool {
	name, _, _ := strings.Cut(strings.ToLower(parameter), "=")
	return slices.Contains([]string{
		"at", "branch", "dl", "download", "format", "inline", "job", "path", "prefix", "raw", "ref", "ref_type",
		"sha", "tag", "v", "version", "versionid",
	}, name)
}

// Public returns a URL as it may be shown and stored: with no login, and with no parameter that may be a secret.
func Public(u *url.URL) string {
	// In a spec, a colon would begin the skill.
	escape := strings.NewReplacer(":", "%3A").Replace
	selectors, _ := splitQuery(u)
	return Origin(u) + escape(u.EscapedPath()+strings.TrimSuffix("?"+selectors, "?"))
}

// SecretQuery returns the parameters that [Public] leaves out.
func SecretQuery(u *url.URL) string {
	_, secrets := splitQuery(u)
	return secrets
}

// IsSigned reports whether a URL's secrets are known to grant access, and so do not choose the content.
func IsSigned(u *url.URL) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(SecretQuery(u)), "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		isShort := name == "sig" || name == "jwt"
		return isShort || strings.HasSuffix(name, "signature") || strings.HasSuffix(name, "token")
	})
}

func splitQuery(u *url.URL) (selectors, secrets string) {
	var public, secret []string
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		switch {
		case isSelector(parameter) && strings.Count(parameter, "=") == 1:
			public = append(public, parameter)
		case parameter != "":
			secret = append(secret, parameter)
		}
	}
	return strings.Join(public, "&"), strings.Join(secret, "&")
}

// HasSecret reports whether text is the spec of a site or archive that [Public] would leave something out of.
func HasSecret(text string) bool {
	if KindOf(text) == Other {
		return false
	}
	spec, err := Parse(text)
	return err == nil && SecretQuery(spec.URL) != ""
}

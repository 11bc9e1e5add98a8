package gitsyntax

import (
	"strings"
)

// Redact removes user names and passwords from the URLs in text, which need not
// be well formed. Use it before showing anything that a user typed. The user of
// an ssh URL is no secret, and stays.
func Redact(text string) string {
	var clean strings.Builder
	for {
		before, after, found := strings.Cut(text, "://")
		clean.WriteString(before)
		if !found {
			return clean.String()
		}
		clean.WriteString("://")
		text = after
		if login := after[:loginLength(after)]; !strings.HasSuffix(before, "ssh") || strings.Contains(login, ":") {
			text = after[len(login):]
		}
	}
}

// loginLength measures the "user:password@" at the start of a URL's remainder.
func loginLength(rest string) int {
	const longestURL = 8 << 10
	rest, _, _ = strings.Cut(rest[:min(len(rest), longestURL)], "\n")
	// Another URL starts with its scheme as a word; a password may hold "://" too.
	if before, _, found := strings.Cut(rest, "://"); found {
		lead := strings.TrimRight(before, "abcdefghijklmnopqrstuvwxyz+")
		hasScheme, startsWord := lead != before, strings.TrimRight(lead, ` '"(,=`) != lead
		if hasScheme && startsWord {
			rest = lead
		}
	}
	authority, _, _ := strings.Cut(rest, "/")
	word, _, _ := strings.Cut(authority, " ")
	// A colon that no port follows starts a password, which may hold a bare
	// space or slash.
	_, port, _ := strings.Cut(word, ":")
	switch {
	case strings.HasPrefix(word, "[") || strings.Trim(port, `0123456789'":,.;)`) == "":
		return strings.LastIndex(word, "@") + 1
	case strings.Contains(authority, "@"):
		return strings.LastIndex(authority, "@") + 1
	}
	return strings.LastIndex(rest, "@") + 1
}

// RedactSpec is [Redact] for one spec that could not be used. It also drops a URL's query, which may be a signature.
func RedactSpec(spec string) string {
	spec = Redact(spec)
	if before, _, hasQuery := strings.Cut(spec, "?"); hasQuery && strings.Contains(before, "://") {
		return before
	}
	return spec
}

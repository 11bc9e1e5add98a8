// Package weburl reads the URLs of sites and archives in specs, and keeps their secrets apart.
package weburl

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// WellKnown is the directory that holds a site's indexes.
const WellKnown = "/.well-known/"

// The places of an index below [WellKnown].
const (
	IndexDir    = "agent-skills"
	OldIndexDir = "skills"
	IndexFile   = "index.json"
)

// A Kind is what a URL leads to.
type Kind int

// The kinds.
const (
	Other Kind = iota
	Site
	Archive
)

// A Spec is a URL and what is asked of it.
type Spec struct {
	// URL has the whole query. That of a site has no path, or ends in [WellKnown] or in a JSON file.
	URL *url.URL
	// Skill is as it was written, or "*".
	Skill string
}

// KindOf tells what a spec is meant as, valid or not.
func KindOf(text string) Kind {
	text = gitsyntax.Redact(text)
	scheme, _, _ := strings.Cut(strings.ToLower(text), "://")
	if scheme != "https" && scheme != "http" || len(scheme) == len(text) {
		return Other
	}
	_, name, skill, _ := split(text)
	name = strings.ToLower(name)
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	switch before, _, isWellKnown := strings.Cut(name+"/", WellKnown); {
	case strings.Trim(name, "/") == "" && !strings.Contains(skill, ":"):
		return Site
	case archiveExtension(name) != "":
		return Archive
	case isWellKnown && (hasSuffix(".json") || !isRepoPage(before)):
		return Site
	}
	return Other
}

// archiveExtension returns the end of a path that makes it an archive's, as it is written, or "".
func archiveExtension(name string) string {
	for _, extension := range []string{".zip", ".skill", ".tar", ".tar.gz", ".tgz"} {
		if end := name[max(0, len(name)-len(extension)):]; strings.EqualFold(end, extension) {
			return end
		}
	}
	return ""
}

// ArchiveName returns an archive's file name without its extension, or else its host's name.
func ArchiveName(u *url.URL) string {
	_, file := path.Split(strings.TrimRight(u.Path, "/"))
	return cmp.Or(strings.TrimSuffix(file, archiveExtension(file)), strings.ToLower(u.Hostname()))
}

// isRepoPage reports whether a path is that of a git host's page, as in /OWNER/REPO/tree/REF.
func isRepoPage(name string) bool {
	segments := strings.Split(name, "/")
	return len(segments) > 4 && slices.ContainsFunc(segments[3:len(segments)-1], func(segment string) bool {
		return segment == "tree" || segment == "blob" || segment == "src"
	})
}

// split cuts a spec without a login into its parts. The skill may stand before or after the query.
func split(text string) (origin, name, skill, query string) {
	text, query, _ = strings.Cut(text, "?")
	end := originLength(text)
	name, skill, hasSkill := strings.Cut(text[end:], ":")
	// A signature's time of expiry may have two bare colons.
	lastValue := query[strings.LastIndex(query, "=")+1:]
	if !hasSkill && strings.Count(lastValue, ":")%2 == 1 {
		at := strings.LastIndex(query, ":")
		query, skill, hasSkill = query[:at], query[at+1:], true
	}
	if !hasSkill {
		skill = "*"
	}
	name, _, _ = strings.Cut(name, "#")
	query, _, _ = strings.Cut(query, "#")
	return text[:end], name, skill, query
}

// originLength measures the scheme, host and port. After the host's colon, only digits are a port.
func originLength(text string) int {
	_, rest, _ := strings.Cut(text, "://")
	if strings.HasPrefix(rest, "[") {
		_, rest, _ = strings.Cut(rest, "]")
	}
	at := strings.IndexAny(rest, ":/#")
	if at < 0 {
		return len(text)
	}
	rest = rest[at:]
	afterPort := strings.TrimLeft(rest[1:], "0123456789")
	hasDigits := len(afterPort) < len(rest)-1
	if rest[0] == ':' && hasDigits && (afterPort == "" || strings.ContainsAny(afterPort[:1], ":/#")) {
		rest = afterPort
	}
	return len(text) - len(rest)
}

// Parse reads a spec of the kind Site or Archive. Its errors quote nothing.
func Parse(text string) (Spec, error) {
	if gitsyntax.Redact(text) != text {
		return Spec{}, errors.New("its URL holds a login; put a token in SKILLDRIVER_SITE_TOKENS instead")
	}
	origin, name, skill, query := split(text)
	if strings.ContainsAny(skill, ":?") {
		return Spec{}, errors.New("it is not clear where its URL ends; write URL:SKILL, and %3A for a colon in the URL")
	}
	// A fragment of a page's URL means nothing. That of an archive is meant as a skill or a checksum.
	location, _, _ := strings.Cut(text[len(origin):], ":")
	if KindOf(text) == Archive && strings.Contains(location, "#") {
		return Spec{}, errors.New("an archive's URL takes no #; write URL:SKILL, and pin its content with a lock file")
	}
	u, err := url.Parse(origin + name)
	if err != nil || u.Hostname() == "" || u.User != nil {
		return Spec{}, errors.New("its URL is not valid")
	}
	u.Host, u.RawQuery = host(u), strings.ReplaceAll(query, " ", "%20")
	spec := Spec{URL: u, Skill: skill}
	if KindOf(text) == Site {
		err = spec.findIndex()
	}
	return spec, err
}

// findIndex gives a site's URL one spelling. The URL of a skill's own directory names that skill.
func (s *Spec) findIndex() error {
	u := s.URL
	base, below, _ := strings.Cut(u.Path+"/", WellKnown)
	below = strings.Trim(below, "/")
	dir, inDir, _ := strings.Cut(below, "/")
	switch {
	case below == "" && strings.Trim(base, "/") == "":
		u.Path = ""
	case below == "":
		u.Path = base + WellKnown
	case path.Ext(below) == ".json":
		u.Path = base + WellKnown + below
	case dir == IndexDir || dir == OldIndexDir:
		u.Path = base + WellKnown + dir + "/" + IndexFile
		if name, _, _ := strings.Cut(inDir, "/"); name != "" && s.Skill == "*" {
			s.Skill = name
		}
	default:
		return errors.New("a site's index is " + WellKnown + IndexDir + "/" + IndexFile)
	}
	u.RawPath = ""
	return nil
}

// Name is for ids and messages: HOST/PATH, and for a site without what follows its base.
func Name(u *url.URL) string {
	name := u.EscapedPath()
	if base, below, found := strings.Cut(name, WellKnown); found && (below == "" || path.Ext(below) == ".json") {
		name = base
	}
	return strings.ToLower(u.Hostname()) + name
}

// Origin returns a URL's scheme, host and port in one spelling, as in https://example.com.
func Origin(u *url.URL) string { return u.Scheme + "://" + host(u) }

func host(u *url.URL) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":"), ":"+UsualPort(u))
}

// UsualPort is the port of a URL that names none.
func UsualPort(u *url.URL) string {
	if u.Scheme == "http" {
		return "80"
	}
	return "443"
}

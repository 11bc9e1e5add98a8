package mcpserver

import (
	"io/fs"
	"net/url"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// A skill is at skill://NAME, if that is what the name means, and always at
// skill://by_id/ID/NAME. The underscore keeps the prefix apart from every name
// that the extension allows.
const (
	scheme   = "skill://"
	idPrefix = "by_id"
)

// address is a parsed skill:// URI.
type address struct {
	id, name string
	// path is relative to the skill's directory, and "" for that directory.
	path string
}

func rootURI(skill skills.Skill) string {
	a := address{name: skill.Name}
	if skill.ShadowedBy != "" {
		a.id = skill.ID
	}
	return a.root()
}

func (a address) root() string {
	if a.id == "" {
		return scheme + escape(a.name)
	}
	return scheme + idPrefix + "/" + escape(a.id) + "/" + escape(a.name)
}

func fileURI(root, path string) string {
	return root + "/" + strings.ReplaceAll(escape(path), "%2F", "/")
}

// escape leaves only unreserved characters, which every URI parser keeps as they are.
func escape(segment string) string { return strings.ReplaceAll(url.QueryEscape(segment), "+", "%20") }

// parseURI refuses empty and dot segments rather than resolving them.
func parseURI(uri string) (a address, ok bool) {
	rest, ok := strings.CutPrefix(uri, scheme)
	if !ok || strings.ContainsAny(rest, "?#") {
		return address{}, false
	}
	segments := strings.Split(rest, "/")
	for i, escaped := range segments {
		segment, err := url.PathUnescape(escaped)
		isID := i == 1 && segments[0] == idPrefix
		isFileName := fs.ValidPath(segment) && segment != "." && !strings.Contains(segment, "/")
		if err != nil || segment == "" || !isID && !isFileName {
			return address{}, false
		}
		segments[i] = segment
	}
	if segments[0] == idPrefix {
		if len(segments) < 3 {
			return address{}, false
		}
		a.id, segments = segments[1], segments[2:]
	}
	a.name, a.path = segments[0], strings.Join(segments[1:], "/")
	return a, true
}

// find returns the skill at the address. It takes no other spelling of the name.
func (a address) find(view *skills.View) (skills.Skill, bool) {
	name := skills.FoldName(a.name)
	for skill := range view.After(skills.Key{Name: name}) {
		if skill.Key().Name != name {
			break
		}
		winsName := a.id == "" && skill.ShadowedBy == ""
		if skill.Name == a.name && (winsName || skill.ID == a.id) {
			return skill, true
		}
	}
	return skills.Skill{}, false
}

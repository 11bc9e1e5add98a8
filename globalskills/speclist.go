package globalskills

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/weburl"
	"github.com/skilldriver/skilldriver/skills"
)

// Version 2 of npm's file differs from 1 only in its hashes, which are not used.
const newestSpecList = 2

// An npmSkill is an entry of skills-lock.json.
type npmSkill struct {
	Source     string `json:"source"`
	SourceURL  string `json:"sourceUrl"`
	SourceType string `json:"sourceType"`
	Ref        string `json:"ref"`
	SkillPath  string `json:"skillPath"`
}

// ReadSpecList reads the skills-lock.json of npm's skills command as specs,
// sorted by name. The file records no commit, so it pins nothing. An entry
// that names no repo, site or archive gives its bare name, which refers to what is on disk.
func ReadSpecList(file string) ([]string, error) {
	data, err := readJSON(file)
	var specs []string
	if err == nil {
		specs, err = parseSpecList(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the list of skills %s: %w", file, err)
	}
	return specs, nil
}

func parseSpecList(data []byte) ([]string, error) {
	var head versioned
	if err := decodeJSON(data, &head); err != nil {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(head.Skills, []byte("[")):
		return nil, errors.New("it is not a skills-lock.json of npm skills; " +
			"if skilldriver wrote it, give it as the lock file")
	case head.Version < 1 || head.Skills == nil:
		return nil, errors.New(`it is not a skills-lock.json of npm skills, which has "version" and "skills"`)
	case head.Version > newestSpecList:
		return nil, fmt.Errorf("it has version %d, and this skilldriver reads up to version %d; upgrade skilldriver",
			head.Version, newestSpecList)
	}
	var file struct {
		Skills map[string]npmSkill `json:"skills"`
	}
	if err := decodeJSON(data, &file); err != nil {
		return nil, err
	}
	var specs []string
	for _, name := range slices.Sorted(maps.Keys(file.Skills)) {
		entry := file.Skills[name]
		if entry.Source == "" {
			return nil, fmt.Errorf(`the entry %.100q has no "source"`, name)
		}
		specs = append(specs, entry.spec(name))
	}
	return specs, nil
}

func (e npmSkill) spec(name string) string {
	repo := e.Source
	switch strings.ToLower(strings.TrimSpace(e.SourceType)) {
	case "github", "":
		repo = withoutSubpath(repo)
	case "git", "gitlab":
		repo = cmp.Or(e.SourceURL, e.Source)
	case "well-known":
		return e.siteSpec(name)
	default:
		if weburl.KindOf(e.Source) == weburl.Archive {
			return withSkill(e.Source, name)
		}
		return name
	}
	if e.Ref != "" {
		repo += "@" + e.Ref
	}
	if e.SkillPath == "" {
		return repo + ":" + name
	}
	// The file records no commit, and the skill may have moved since.
	dir := skills.Spec{Skill: strings.ReplaceAll(e.SkillPath, `\`, "/")}.Dir()
	return repo + ":" + path.Join(dir, skills.MainFile) + "#" + name
}

// siteSpec prefers the entry's URL, since its source is only the site's host name, without www.
func (e npmSkill) siteSpec(name string) string {
	if base, _, found := strings.Cut(e.SourceURL, weburl.WellKnown); found {
		return base + weburl.WellKnown + ":" + name
	}
	site := strings.TrimRight(strings.TrimPrefix(e.Source, "wellknown/"), "/")
	if !strings.Contains(site, "://") {
		site = "https://" + site
	}
	if weburl.KindOf(site) != weburl.Site {
		site += weburl.WellKnown
	}
	return withSkill(site, name)
}

// withSkill puts the skill where neither a port nor a query can swallow it.
func withSkill(rawURL, name string) string {
	before, query, hasQuery := strings.Cut(rawURL, "?")
	if strings.Count(before, "/") == len("//") && strings.Trim(name, "0123456789") == "" {
		before += "/"
	}
	if hasQuery {
		return before + ":" + name + "?" + query
	}
	return before + ":" + name
}

// withoutSubpath cuts OWNER/REPO/DIRECTORY to the repo, and leaves a URL or a path as it is.
func withoutSubpath(source string) string {
	parts := strings.SplitN(source, "/", 3)
	isOwner := parts[0] != "" && !strings.ContainsAny(parts[0], ".:")
	if len(parts) < 3 || !isOwner {
		return source
	}
	return parts[0] + "/" + parts[1]
}

// versioned is what our lock file and npm's have in common.
type versioned struct {
	Version int             `json:"version"`
	Skills  json.RawMessage `json:"skills"`
}

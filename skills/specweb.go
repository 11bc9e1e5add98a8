package skills

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// webSpec reads the address of a file or directory on a git host's web site.
// location is the scheme and host, with a slash.
func webSpec(location, rest string) (Spec, bool) {
	if !strings.HasPrefix(location, "http://") && !strings.HasPrefix(location, "https://") {
		return Spec{}, false
	}
	rest, _, _ = strings.Cut(rest, "#")
	rest, rawQuery, _ := strings.Cut(rest, "?")
	if strings.Contains(rest, ":") {
		return Spec{}, false
	}
	query, _ := url.ParseQuery(rawQuery) // the parts that are valid will do
	segments := strings.Split(strings.Trim(rest, "/"), "/")
	if location == "https://raw.githubusercontent.com/" && len(segments) > 2 {
		location, segments = "https://github.com/", slices.Insert(segments, 2, "blob")
	}
	for _, read := range []func([]string, url.Values) (Spec, bool){azurePage, bitbucketServerPage, refAndPathPage} {
		if spec, isPage := read(segments, query); isPage {
			spec.URL, spec.Repo = location+spec.URL, repoName(spec.URL)
			return spec, true
		}
	}
	return Spec{}, false
}

// azurePage reads ORG/PROJECT/_git/REPO?path=/PATH&version=GBBRANCH.
func azurePage(segments []string, query url.Values) (Spec, bool) {
	isRepo := len(segments) > 1 && segments[len(segments)-2] == "_git"
	if !isRepo || !query.Has("path") && !query.Has("version") {
		return Spec{}, false
	}
	version := query.Get("version")
	ref := version[min(len("GB"), len(version)):]
	if strings.HasPrefix(version, "GT") {
		ref = tagsPrefix + ref
	}
	return Spec{URL: strings.Join(segments, "/"), Ref: ref, Skill: skillAt(query.Get("path"))}, true
}

// bitbucketServerPage reads [BASE/]projects/KEY/repos/REPO/browse/PATH?at=REF.
func bitbucketServerPage(segments []string, query url.Values) (Spec, bool) {
	at := slices.Index(segments, "repos")
	if at < 2 || len(segments) < at+3 || segments[at+2] != "browse" && segments[at+2] != "raw" {
		return Spec{}, false
	}
	project := segments[at-1]
	switch segments[at-2] {
	case "projects":
	case "users":
		project = "~" + project
	default:
		return Spec{}, false
	}
	repo := slices.Concat(segments[:at-2], []string{"scm", project, segments[at+1] + ".git"})
	return Spec{URL: strings.Join(repo, "/"), Ref: query.Get("at"), Skill: skillAt(unescaped(segments[at+3:]))}, true
}

// refAndPathPage reads REPO/MARKER/REF/PATH, at the first marker.
func refAndPathPage(segments []string, _ url.Values) (Spec, bool) {
	markers := []string{
		"-/tree", "-/blob", "-/raw", // GitLab
		"src/branch", "src/tag", "src/commit", "raw/branch", "raw/tag", "raw/commit", // Gitea
		"tree", "blob", // GitHub
		"+", "+show", // Gitiles
	}
	isMarker := func(segment string) bool { return segment == "-" || slices.Contains(markers, segment) }
	for at := 1; at < len(segments); at++ {
		candidates := markers
		if at == 2 && !isMarker(segments[min(3, len(segments)-1)]) { // GitHub and Bitbucket, which have no subgroups
			candidates = slices.Concat(markers, []string{"raw", "src"})
		}
		for _, marker := range candidates {
			end := at + strings.Count(marker, "/") + 1
			isRepoName := at == 1 && slices.Contains(segments[2:], marker) // as in acme/tree/tree/main
			if end < len(segments) && strings.Join(segments[at:end], "/") == marker && !isRepoName {
				spec := Spec{URL: strings.Join(segments[:at], "/"), WebPath: unescaped(segments[end:])}
				spec.Skill = spec.WithRefs(nil).Skill
				return spec, true
			}
		}
	}
	return Spec{}, false
}

func unescaped(segments []string) string {
	escaped := strings.Join(segments, "/")
	plain, _ := url.PathUnescape(escaped)
	return cmp.Or(plain, escaped)
}

// skillAt returns the Skill of a spec for a page's path. The root means all.
func skillAt(pagePath string) string {
	pagePath = strings.Trim(pagePath, "/")
	switch {
	case pagePath == "":
		return "*"
	case (Spec{Skill: pagePath}).IsPath():
		return pagePath
	}
	return pagePath + "/" + MainFile
}

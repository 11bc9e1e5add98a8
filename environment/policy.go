package environment

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// A repository's own files name further hosts: those of its submodules and of
// Git LFS. This file puts them to the source policy before git asks them.

// checkSubmodule judges each URL from which git could update a submodule that was initialized with url.
func (j *job) checkSubmodule(s submodule, url string) error {
	if j.Host.Sources == nil {
		return nil
	}
	err := j.Host.CheckRepo(url)
	if s.isCloned() {
		urls, unreadable := remoteURLs(s.dir())
		err = cmp.Or(err, unreadable)
		for _, url := range urls {
			err = cmp.Or(err, j.Host.CheckRepo(url))
		}
	}
	return err
}

// mayAskLFS judges the servers that the .lfsconfig in dir names.
func (j *job) mayAskLFS(ctx context.Context, dir, sub string) bool {
	if j.Host.Sources == nil {
		return true
	}
	for _, url := range j.settingsLike(ctx, dir, lfsServerKeys, "--file=.lfsconfig") {
		if err := j.Host.CheckRepo(url); err != nil {
			j.warn(skills.CodeSourceDenied, path.Join(sub, ".lfsconfig"),
				"the LFS files are not fetched: %s", messageOf(err))
			return false
		}
	}
	return true
}

// settingsLike returns the last value of each key that matches a regular expression.
func (j *job) settingsLike(ctx context.Context, dir, pattern string, options ...string) map[string]string {
	args := append(append([]string{"config", "--null"}, options...), "--get-regexp", pattern)
	out, _ := j.git(ctx, dir, args...) // it fails if there is none
	settings := map[string]string{}
	for entry := range strings.SplitSeq(out, "\x00") {
		if key, value, ok := strings.Cut(entry, "\n"); ok {
			settings[key] = value
		}
	}
	return settings
}

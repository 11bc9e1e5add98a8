package environment

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A repository's own files name further hosts: those of its submodules and of
// Git LFS. This file puts them to the source policy before git asks them.

// checkSubmodule judges each URL from which git could update the initialized submodule at name.
func (j *job) checkSubmodule(ctx context.Context, dir, name string) error {
	if j.Host.Sources == nil {
		return nil
	}
	var urls []string
	for key, value := range j.settingsLike(ctx, dir, `^submodule\..*\.path$`, "--file=.gitmodules") {
		if value == name {
			url, _ := j.git(ctx, dir, "config", "--get", strings.TrimSuffix(key, "path")+"url") // init has set it
			urls = append(urls, url)
		}
	}
	if inner := filepath.Join(dir, name); skillfs.Exists(filepath.Join(inner, ".git")) {
		for _, url := range j.settingsLike(ctx, inner, `^remote\..*\.url$`, "--local") {
			urls = append(urls, url)
		}
	}
	for _, url := range urls {
		if err := j.Host.CheckRepo(url); err != nil {
			return err
		}
	}
	return nil
}

// pullLFS fetches the LFS files that a checkout leaves out when there is a policy, if git is set up for them.
func (j *job) pullLFS(ctx context.Context, checkout, sub string) {
	dir := filepath.Join(checkout, sub)
	if len(j.settingsLike(ctx, dir, `^filter\.lfs\.(process|smudge)$`)) == 0 {
		return
	}
	for _, url := range j.settingsLike(ctx, dir, `^(lfs\.url|remote\..*\.lfsurl)$`, "--file=.lfsconfig") {
		if err := j.Host.CheckRepo(url); err != nil {
			j.warn(skills.CodeSourceDenied, path.Join(sub, ".lfsconfig"), "the LFS files are not fetched: %v", err)
			return
		}
	}
	_, _ = j.gitRetry(ctx, dir, "lfs", "pull") // the pointers that stay are reported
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

// Package gitsource is git as a kind of source. It asks for a ref, then for the
// commit's trees, then for one batch of blobs.
package gitsource

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// Kind implements [source.Kind]. A revision's id is a commit's.
type Kind struct{}

// Recognizes accepts all: git's are the specs without a mark of their own, and also those for what is on disk.
func (Kind) Recognizes(string) bool { return true }

// Parse implements [source.Kind].
func (Kind) Parse(text string) (skills.Spec, error) { return skills.ParseSpec(text) }

// Locate implements [source.Kind].
func (Kind) Locate(text string, spec skills.Spec, host githost.Config) (source.Location, error) {
	repo, err := host.Repo(spec.Remote())
	if err != nil && gitsyntax.Redact(text) != text {
		// The spec's @ may have been the end of a password, which only the whole text hides.
		_, whole := host.Repo(text)
		err = cmp.Or(whole, err)
	}
	if err == nil {
		err = host.CheckRepo(repo.URL)
	}
	if err != nil {
		return source.Location{}, err
	}
	location := source.Location{Name: repo.Name, URL: repo.URL, Key: repo.Key()}
	location.Open = func(settings source.Settings) source.Fetcher {
		return &downloader{fetcher: &fetcher{Settings: settings, repo: repo, spec: spec}}
	}
	ref := spec.WithRefs(nil).Ref
	if commit, isCommit := gitwire.ParseHash(ref); isCommit {
		location.Fixed = source.Revision{ID: commit.String(), Ref: ref}
	}
	return location, nil
}

// CheckRevision implements [source.Kind].
func (Kind) CheckRevision(id string) error {
	if _, isCommit := gitwire.ParseHash(id); !isCommit {
		return errors.New("must be 40 hexadecimal digits")
	}
	return nil
}

// Noun implements [source.Kind].
func (Kind) Noun() string { return "repo" }

// DescribeRevision implements [source.Kind].
func (Kind) DescribeRevision(id string) string { return fmt.Sprintf("commit %.12s", id) }

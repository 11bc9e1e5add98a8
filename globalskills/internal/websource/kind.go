// Package websource is sites and archives as kinds of source. A site lists its
// skills in an index below /.well-known/, in one of two versions. An archive is
// one zip or tar. A revision's id is "sha256:" and a hash of the index or archive.
package websource

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/internal/weburl"
	"github.com/skilldriver/skilldriver/skills"
)

// Site implements [source.Kind].
type Site struct{ kind }

// Archive implements [source.Kind].
type Archive struct{ kind }

// kind is what both have in common.
type kind struct{}

func (kind) Parse(text string) (skills.Spec, error) { return skills.ParseSpec(text) }

func (kind) CheckRevision(id string) error { return checkDigest(id) }

// Recognizes implements [source.Kind].
func (Site) Recognizes(text string) bool {
	return weburl.KindOf(strings.TrimSpace(text)) == weburl.Site
}

// Recognizes implements [source.Kind].
func (Archive) Recognizes(text string) bool {
	return weburl.KindOf(strings.TrimSpace(text)) == weburl.Archive
}

// Noun implements [source.Kind].
func (Site) Noun() string { return "site" }

// Noun implements [source.Kind].
func (Archive) Noun() string { return "archive" }

// DescribeRevision implements [source.Kind].
func (Site) DescribeRevision(id string) string { return fmt.Sprintf("index %.19s", id) }

// DescribeRevision implements [source.Kind].
func (Archive) DescribeRevision(id string) string { return fmt.Sprintf("archive %.19s", id) }

// Locate implements [source.Kind].
func (Site) Locate(text string, _ skills.Spec, host githost.Config) (source.Location, error) {
	spec, err := weburl.Parse(text)
	if err == nil {
		err = checkURL(indexURLs(spec.URL)[0], host)
	}
	if err != nil {
		return source.Location{}, err
	}
	return locationOf(spec.URL, newSiteFetcher), nil
}

// Locate implements [source.Kind].
func (Archive) Locate(text string, _ skills.Spec, host githost.Config) (source.Location, error) {
	spec, err := weburl.Parse(text)
	if err != nil {
		return source.Location{}, err
	}
	return ArchiveAt(spec.URL.String(), "", host)
}

// ArchiveAt returns the location of the archive at a URL, however that ends.
// If sha256Hex is not empty, only an archive with that hash is taken.
func ArchiveAt(rawURL, sha256Hex string, host githost.Config) (source.Location, error) {
	u, err := parseURL(nil, rawURL)
	if err == nil {
		err = checkURL(u, host)
	}
	if err != nil {
		return source.Location{}, err
	}
	location := locationOf(u, newArchiveFetcher)
	location.RootName = weburl.ArchiveName(u)
	if sha256Hex != "" {
		location.Fixed.ID = digestPrefix + strings.ToLower(sha256Hex)
		if checkDigest(location.Fixed.ID) != nil {
			return source.Location{}, errors.New("the archive's sha256 must be 64 hexadecimal digits")
		}
	}
	return location, nil
}

// parseURL reads a URL that is other people's data. If base is set, it may be relative to that.
func parseURL(base *url.URL, text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err == nil && base != nil {
		u = base.ResolveReference(u)
	}
	switch {
	case err != nil, u.Scheme != "https" && u.Scheme != "http", u.Hostname() == "":
		return nil, skills.Errorf(skills.CodeURLRefused, "the URL is not a valid one of https")
	case u.User != nil:
		return nil, skills.Errorf(skills.CodeURLRefused, "the URL holds a login")
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

// checkURL refuses at once what no request would be made for, so that the cache does not stand in for it.
func checkURL(u *url.URL, host githost.Config) error { return webclient.Config{Host: host}.CheckURL(u) }

func locationOf(u *url.URL, newFetcher func(*remote) source.Fetcher) source.Location {
	location := source.Location{Name: weburl.Name(u), URL: weburl.Public(u), Key: weburl.Public(u)}
	// A signature changes while the content stays. Any other parameter may choose the content.
	if secrets := weburl.SecretQuery(u); secrets != "" && !weburl.IsSigned(u) {
		location.Key += fmt.Sprintf(" %.23s", digestOf(secrets))
	}
	location.Open = func(settings source.Settings) source.Fetcher {
		return newFetcher(newRemote(u, location.Key, settings))
	}
	return location
}

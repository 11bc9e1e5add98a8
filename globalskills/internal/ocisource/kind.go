// Package ocisource is an OCI registry as a kind of source. One rule reads every
// layout: resolve an index, unpack the layers in order, and scan the result.
package ocisource

import (
	"cmp"
	_ "crypto/sha256" // go-digest has only the algorithms that are linked
	_ "crypto/sha512"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/registry"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	scheme        = "oci://"
	dockerHub     = "docker.io"
	maxSpecLength = 2048
)

// Kind implements [source.Kind]. A revision's id is the digest of a manifest or an index.
type Kind struct{}

// Recognizes implements [source.Kind].
func (Kind) Recognizes(text string) bool {
	return len(text) >= len(scheme) && strings.EqualFold(text[:len(scheme)], scheme)
}

// Parse reads oci://HOST/REPO[:TAG][@DIGEST][#SKILL].
func (Kind) Parse(text string) (skills.Spec, error) {
	if len(text) > maxSpecLength {
		return skills.Spec{}, skills.Errorf(skills.CodeInvalidSpec,
			"a spec may not be longer than %d bytes", maxSpecLength)
	}
	spec, err := parseSpec(text)
	if err != nil {
		return skills.Spec{}, skills.Errorf(skills.CodeInvalidSpec,
			"%q is not a skill spec: %w", gitsyntax.Redact(text), err)
	}
	return spec, nil
}

func parseSpec(text string) (skills.Spec, error) {
	if gitsyntax.Redact(text) != text {
		return skills.Spec{}, errors.New("it holds a login; use `docker login` instead")
	}
	artifact, skill, hasSkill := strings.Cut(text[len(scheme):], "#")
	if !hasSkill {
		skill = "*"
	}
	ref, err := parseReference(artifact)
	if err != nil {
		return skills.Spec{}, err
	}
	ref = canonical(ref)
	return skills.Spec{URL: urlOf(ref), Ref: ref.Reference, Prefix: scheme + ref.String() + "#"}.WithSkill(skill)
}

// parseReference reads HOST/REPO[:TAG][@DIGEST]. A digest wins over a tag.
func parseReference(text string) (registry.Reference, error) {
	host, rest, _ := strings.Cut(text, "/")
	name, _, _ := strings.Cut(rest, "@")
	ref, err := registry.ParseReference(text)
	switch {
	case rest == "":
		return ref, errors.New("the form is oci://HOST/REPO:TAG")
	case strings.Count(name, ":") > 1, strings.HasSuffix(name, ":*"):
		return ref, errors.New("a skill follows a #, as in oci://HOST/REPO:TAG#SKILL; without one, all are meant")
	case strings.HasSuffix(rest, ":"), strings.HasSuffix(rest, "@"):
		return ref, errors.New("its tag or digest is empty")
	case err != nil && strings.Contains(rest, "@"):
		return ref, fmt.Errorf("%w; a tag follows a colon, and only a digest an @", err)
	case err != nil:
		return ref, fmt.Errorf("%w; the form is oci://HOST/REPO:TAG, with REPO in lower case", err)
	case (&url.URL{Host: host}).Hostname() == "":
		return ref, errors.New("it names no host")
	}
	return ref, nil
}

// canonical gives each artifact one spelling, by Docker's rules.
func canonical(ref registry.Reference) registry.Reference {
	ref.Registry, ref.Reference = strings.ToLower(ref.Registry), cmp.Or(ref.Reference, "latest")
	if ref.Registry == "index.docker.io" || ref.Registry == "registry-1.docker.io" {
		ref.Registry = dockerHub
	}
	if ref.Registry == dockerHub && !strings.Contains(ref.Repository, "/") {
		ref.Repository = "library/" + ref.Repository
	}
	return ref
}

// urlOf names a repository, without a tag or digest.
func urlOf(ref registry.Reference) string { return scheme + ref.Registry + "/" + ref.Repository }

// allowed returns a reference in its canonical spelling, if the source policy allows both that and the given one.
func allowed(text string, host githost.Config) (registry.Reference, error) {
	given, err := parseReference(text)
	if err != nil {
		return given, err
	}
	ref := canonical(given)
	return ref, cmp.Or(host.CheckURL(urlOf(given)), host.CheckURL(urlOf(ref)))
}

// Locate implements [source.Kind].
func (Kind) Locate(text string, spec skills.Spec, host githost.Config) (source.Location, error) {
	artifact, _, _ := strings.Cut(text[len(scheme):], "#")
	ref, err := allowed(artifact, host)
	if err != nil {
		return source.Location{}, err
	}
	location := source.Location{Name: strings.TrimPrefix(spec.URL, scheme), URL: spec.URL, Key: spec.URL}
	location.Open = func(settings source.Settings) source.Fetcher { return newFetcher(settings, ref) }
	if _, err := ref.Digest(); err == nil {
		location.Fixed = source.Revision{ID: ref.Reference, Ref: ref.Reference}
	}
	return location, nil
}

// CheckRevision implements [source.Kind].
func (Kind) CheckRevision(id string) error {
	if digest.Digest(id).Validate() != nil {
		return errors.New("must be sha256: and 64 hexadecimal digits")
	}
	return nil
}

// Noun implements [source.Kind].
func (Kind) Noun() string { return "artifact" }

// DescribeRevision implements [source.Kind].
func (Kind) DescribeRevision(id string) string { return "artifact " + short(digest.Digest(id)) }

func short(id digest.Digest) string { return fmt.Sprintf("%.19s", id) }

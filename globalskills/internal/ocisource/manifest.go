package ocisource

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/skills"
)

// Limits on one manifest.
const (
	maxEntries    = 1000
	maxLayerBytes = archive.MaxUnpackedBytes
)

// The annotations of a skill in an Agent Skills collection.
const (
	nameAnnotation = "io.agentskills.skill.name"
	refAnnotation  = "io.agentskills.skill.ref"
)

var errSchema1 = errors.New("the image has Docker's obsolete schema 1; push it again")

// A manifest is an image's or an index, in OCI's form or Docker's. Media types vary too much to go by.
type manifest struct {
	SchemaVersion int
	Layers        []ocispec.Descriptor
	Manifests     []ocispec.Descriptor
}

// parseManifest returns a manifest whose digests are valid, without the attestations of an index.
func parseManifest(data []byte) (m manifest, err error) {
	err = json.Unmarshal(data, &m)
	switch {
	case archive.IsWebPage(data):
		return m, errors.New("the host sends a web page in place of a manifest; check that it is an OCI registry")
	case m.SchemaVersion == 1:
		return m, errSchema1
	case err != nil || m.SchemaVersion != 2:
		return m, errors.New("the host sends something that is no OCI manifest")
	case len(m.Layers)+len(m.Manifests) > maxEntries:
		return m, skills.Errorf(skills.CodeTooLarge, "the artifact has more than %d layers or manifests", maxEntries)
	}
	for _, entry := range slices.Concat(m.Layers, m.Manifests) {
		if entry.Digest.Validate() != nil || entry.Size < 0 {
			return m, fmt.Errorf("the manifest has no valid digest and size for %.100q", entry.Digest)
		}
	}
	m.Manifests = slices.DeleteFunc(m.Manifests, isAttestation)
	return m, nil
}

// isAttestation recognizes what BuildKit adds to an index: provenance and bills of materials.
func isAttestation(entry ocispec.Descriptor) bool {
	hasNoPlatform := entry.Platform != nil && entry.Platform.OS == "unknown" && entry.Annotations[nameAnnotation] == ""
	return hasNoPlatform || entry.Annotations["vnd.docker.reference.type"] == "attestation-manifest"
}

// variant returns the entry to read of an index whose entries are one artifact for several platforms.
// It is the same on every machine, so that a lock file holds on all.
func (m manifest) variant() (entry ocispec.Descriptor, ok bool) {
	isMember := func(entry ocispec.Descriptor) bool {
		isNamed := cmp.Or(entry.Annotations[nameAnnotation], entry.Annotations[refAnnotation]) != ""
		return isNamed || entry.Platform == nil && len(m.Manifests) > 1
	}
	if len(m.Manifests) == 0 || slices.ContainsFunc(m.Manifests, isMember) {
		return entry, false
	}
	at := slices.IndexFunc(m.Manifests, func(entry ocispec.Descriptor) bool {
		return entry.Platform != nil && entry.Platform.OS == "linux" && entry.Platform.Architecture == "amd64"
	})
	return m.Manifests[max(at, 0)], true
}

// downloadSize fails for layers that are too large together.
func (m manifest) downloadSize() (size int64, err error) {
	for _, layer := range m.Layers {
		size += min(layer.Size, maxLayerBytes+1)
	}
	if size > maxLayerBytes {
		return 0, skills.Errorf(skills.CodeTooLarge,
			"the artifact's layers are larger than %d MiB; build it FROM scratch, with only the skills",
			maxLayerBytes>>20)
	}
	return size, nil
}

func titleOf(entry ocispec.Descriptor) string { return entry.Annotations[ocispec.AnnotationTitle] }

// isTar reports whether a layer says that it is a tar. Oras says so of any file.
func isTar(layer ocispec.Descriptor) bool { return strings.Contains(layer.MediaType, "tar") }

// Package ocitest builds OCI artifacts, and serves them on loopback: from memory,
// or with the real docker-registry.
package ocitest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// A Node is a blob, a manifest or an index, with all that it refers to.
type Node struct {
	ocispec.Descriptor
	Content  []byte
	Children []Node
}

// Blob returns a node without children.
func Blob(mediaType string, data []byte) Node {
	return Node{Descriptor: content.NewDescriptorFromBytes(mediaType, data), Content: data}
}

// With adds an annotation to the node's descriptor.
func (n Node) With(key, value string) Node {
	annotations := map[string]string{key: value}
	maps.Copy(annotations, n.Annotations)
	n.Annotations = annotations
	return n
}

// On says which platform a manifest is for.
func (n Node) On(os, architecture string) Node {
	n.Platform = &ocispec.Platform{OS: os, Architecture: architecture}
	return n
}

// Tar packs the files, executables and links of a commit, in the order of their names.
func Tar(c gittest.Commit) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	names := slices.Collect(maps.Keys(c.Files))
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(c.Executables)), maps.Keys(c.Links))
	for _, name := range slices.Sorted(slices.Values(names)) {
		header, text := &tar.Header{Name: name, Mode: 0o644}, c.Files[name]
		if script, isExecutable := c.Executables[name]; isExecutable {
			header.Mode, text = 0o755, script
		}
		if target, isLink := c.Links[name]; isLink {
			header.Typeflag, header.Linkname = tar.TypeSymlink, target
		}
		header.Size = int64(len(text))
		check(archive.WriteHeader(header))
		_, err := archive.Write([]byte(text))
		check(err)
	}
	check(archive.Close())
	return data.Bytes()
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(data)
	check(err)
	check(w.Close())
	return compressed.Bytes()
}

// Image returns an image that has a gzipped layer for each commit.
func Image(commits ...gittest.Commit) Node {
	config := ocispec.Image{Platform: ocispec.Platform{OS: "linux", Architecture: "amd64"}}
	config.RootFS.Type = "layers"
	var layers []Node
	for _, commit := range commits {
		archive := Tar(commit)
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, digest.FromBytes(archive))
		layers = append(layers, Blob(ocispec.MediaTypeImageLayerGzip, Gzip(archive)))
	}
	return Manifest("", encode(ocispec.MediaTypeImageConfig, config), layers...)
}

// Artifact returns a manifest with the empty configuration.
func Artifact(artifactType string, layers ...Node) Node {
	return Manifest(artifactType, Blob(ocispec.MediaTypeEmptyJSON, []byte("{}")), layers...)
}

// Manifest returns an image manifest.
func Manifest(artifactType string, config Node, layers ...Node) Node {
	node := encode(ocispec.MediaTypeImageManifest, ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		ArtifactType: artifactType, Config: config.Descriptor, Layers: descriptors(layers),
	})
	node.Children = append([]Node{config}, layers...)
	return node
}

// Index returns an image index.
func Index(artifactType string, manifests ...Node) Node {
	node := encode(ocispec.MediaTypeImageIndex, ocispec.Index{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex,
		ArtifactType: artifactType, Manifests: descriptors(manifests),
	})
	node.Children = manifests
	return node
}

func (n Node) isManifest() bool {
	return n.MediaType == ocispec.MediaTypeImageManifest || n.MediaType == ocispec.MediaTypeImageIndex
}

func descriptors(nodes []Node) []ocispec.Descriptor {
	list := []ocispec.Descriptor{}
	for _, node := range nodes {
		list = append(list, node.Descriptor)
	}
	return list
}

func encode[T any](mediaType string, value T) Node {
	data, err := json.Marshal(value)
	check(err)
	return Blob(mediaType, data)
}

// check is for writes to memory, which only a mistake in a test makes fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Package oci writes single-layer container images without a container daemon.
package oci

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// imageUser is numeric, because the kubelet can verify runAsNonRoot only for a numeric user.
const imageUser = "65532:65532"

// Image describes a Linux image whose files are read-only, and whose entry point runs as a non-root user.
type Image struct {
	// Name has the form registry/repository:tag.
	Name string
	// Arch is the architecture, as in GOARCH.
	Arch       string
	Entrypoint []string
	// Files maps absolute paths to contents.
	Files map[string][]byte
}

// WriteArchive writes the image to outputPath in the format of `docker save`. The output is reproducible.
func (i Image) WriteArchive(outputPath string) error {
	tag, err := name.NewTag(i.Name, name.WithDefaultTag(""))
	if err != nil || tag.TagStr() == "" {
		return fmt.Errorf("the image is named %q, and needs a name such as registry.example/footfall:1.2.3", i.Name)
	}
	layerTar, err := i.buildLayerTar()
	if err != nil {
		return fmt.Errorf("archiving the image's files: %w", err)
	}
	openLayer := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layerTar)), nil }
	layer, err := tarball.LayerFromOpener(openLayer, tarball.WithCompressedCaching)
	if err != nil {
		return fmt.Errorf("creating the image's layer: %w", err)
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: i.Arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{User: imageUser, Entrypoint: i.Entrypoint},
	})
	if err != nil {
		return fmt.Errorf("setting the image's configuration: %w", err)
	}
	image, err = mutate.AppendLayers(image, layer)
	if err != nil {
		return fmt.Errorf("adding the image's layer: %w", err)
	}
	return tarball.WriteToFile(outputPath, tag, image)
}

// buildLayerTar returns a tar archive of i.Files and their parent directories, sorted by path.
func (i Image) buildLayerTar() ([]byte, error) {
	entries := maps.Clone(i.Files)
	for filePath := range i.Files {
		for directory := path.Dir(filePath); directory != "/"; directory = path.Dir(directory) {
			// Package tar writes a name that ends in a slash as a directory.
			entries[directory+"/"] = nil
		}
	}
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, entryPath := range slices.Sorted(maps.Keys(entries)) {
		content := entries[entryPath]
		header := &tar.Header{Name: entryPath[len("/"):], Mode: 0o555, Size: int64(len(content))}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

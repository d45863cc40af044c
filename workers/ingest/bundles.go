package ingest

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"footfall.dev/footfall/sdk"
)

// bundle is an http.Handler for one JavaScript file of the SDK.
type bundle struct {
	uncompressed []byte
	gzipped      []byte
	etag         string
}

// loadBundles returns the SDK's embedded bundles by file name.
func loadBundles() (map[string]bundle, error) {
	bundles := map[string]bundle{}
	err := fs.WalkDir(sdk.Bundles, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := sdk.Bundles.ReadFile(name)
		if err != nil {
			return err
		}
		loaded, err := newBundle(content)
		if err != nil {
			return err
		}
		bundles[path.Base(name)] = loaded
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("loading the SDK bundles: %w", err)
	}
	return bundles, nil
}

// newBundle compresses content and computes its ETag.
func newBundle(content []byte) (bundle, error) {
	var gzipped bytes.Buffer
	writer := gzip.NewWriter(&gzipped)
	_, writeErr := writer.Write(content)
	closeErr := writer.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		return bundle{}, err
	}
	// The ETag is weak, because both encodings have the same one.
	etag := fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(content))
	return bundle{uncompressed: content, gzipped: gzipped.Bytes(), etag: etag}, nil
}

// ServeHTTP responds with the bundle, gzipped if the client accepts that.
func (b bundle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Type", "text/javascript; charset=utf-8")
	header.Set("Cache-Control", "public, max-age=300")
	header.Set("ETag", b.etag)
	header.Set("Vary", "Origin, Accept-Encoding")
	header.Set("Cross-Origin-Resource-Policy", "cross-origin")
	body := b.uncompressed
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		body = b.gzipped
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

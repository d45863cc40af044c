package enrich

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
)

const (
	londonAddress  = "81.2.69.142"
	londonLocation = `{"city":"London","region":"England","country":"United Kingdom","countryCode":"GB"}`
	// urlSignature stands for a credential in the download URL.
	urlSignature = "secret-signature"
)

// readTestDatabase returns MaxMind's small test database.
func readTestDatabase(t *testing.T) []byte {
	t.Helper()
	database, err := os.ReadFile(shared.RequirePath(t, "data/GeoLite2-City-Test.mmdb"))
	assert.NoError(t, err)
	return database
}

func compressGzip(t *testing.T, content []byte) []byte {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(content)
	assert.NoError(t, err)
	assert.NoError(t, writer.Close())
	return compressed.Bytes()
}

// createArchive returns a gzipped tar archive of files.
func createArchive(t *testing.T, files fstest.MapFS) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	assert.NoError(t, writer.AddFS(files))
	assert.NoError(t, writer.Close())
	return compressGzip(t, archive.Bytes())
}

// serveDownload starts an HTTP server that serves content, and returns its URL and credentials. A request with other
// credentials gets status 401.
func serveDownload(t *testing.T, content []byte) project.GeoIPSource {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if username, password, _ := r.BasicAuth(); username != "42" || password != "key" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return project.GeoIPSource{URL: server.URL + "/download?signature=" + urlSignature, Username: "42", Password: "key"}
}

// The resolver finds the same locations in a database that is downloaded uncompressed, as gzip or as tar.
func TestGeoIPResolver_DownloadFormats(t *testing.T) {
	database := readTestDatabase(t)
	for format, content := range map[string][]byte{
		"uncompressed": database,
		"gzip":         compressGzip(t, database),
		"tar": createArchive(t, fstest.MapFS{
			"City/._City.mmdb":   {},
			"City/COPYRIGHT.txt": {},
			"City/City.mmdb":     {Data: database},
		}),
	} {
		t.Run(format, func(t *testing.T) {
			var resolver GeoIPResolver
			resolver.StartRefreshing(t.Context(), serveDownload(t, content))
			for address, expected := range map[string]string{
				londonAddress:             londonLocation,
				"::ffff:" + londonAddress: londonLocation,

				"89.160.20.112": `{"city":"Linköping","region":"Östergötland County",` +
					`"country":"Sweden","countryCode":"SE"}`,
				"2001:218::1": `{"country":"Japan","countryCode":"JP"}`,
				"8.8.8.8":     "",
				"invalid":     "",
			} {
				assert.Equal(t, "location of "+address, resolver.Lookup(ParseAddress(address)), expected)
			}
		})
	}
}

func TestGeoIPResolver_FailedDownloadKeepsDatabase(t *testing.T) {
	database := readTestDatabase(t)
	validSource := serveDownload(t, database)
	archive := createArchive(t, fstest.MapFS{"City.mmdb": {Data: database}})
	var resolver GeoIPResolver
	resolver.StartRefreshing(t.Context(), validSource)

	for expectedError, source := range map[string]project.GeoIPSource{
		"401 Unauthorized":     {URL: validSource.URL},
		"unsupported protocol": {URL: strings.Replace(validSource.URL, "http", "unknown", 1)},
		"invalid MaxMind DB":   serveDownload(t, []byte("<html>")),
		"unexpected EOF":       serveDownload(t, archive[:len(archive)-4]),
		"looking for a .mmdb":  serveDownload(t, createArchive(t, fstest.MapFS{"City.csv": {}})),
		"larger than":          serveDownload(t, compressGzip(t, make([]byte, 2<<20))),
	} {
		t.Run(expectedError, func(t *testing.T) {
			_, err := downloadDatabase(t.Context(), source, 1<<20)
			assert.Contains(t, err, expectedError)
			if strings.Contains(fmt.Sprint(err), urlSignature) {
				t.Errorf("the error contains the URL: %v", err)
			}
			assert.Equal(t, "result of refreshDatabase", resolver.refreshDatabase(t.Context(), source), false)
			assert.Equal(t, "location", resolver.Lookup(ParseAddress(londonAddress)), londonLocation)
		})
	}
}

package sdk_test

import (
	"bytes"
	"compress/gzip"
	"testing"

	"footfall.dev/footfall/sdk"
	"footfall.dev/footfall/test/assert"
)

// maxGzippedBytes has the documented size limits, by bundle.
var maxGzippedBytes = map[string]int{"footfall.js": 8800, "footfall-rules.js": 4000}

// Each bundle in maxGzippedBytes is within its limit when it is gzipped.
func TestBundles_Size(t *testing.T) {
	entries, err := sdk.Bundles.ReadDir("dist")
	assert.NoError(t, err)
	for _, entry := range entries {
		t.Logf("%s: %d bytes gzipped", entry.Name(), measureGzippedSize(t, entry.Name()))
	}
	for name, limit := range maxGzippedBytes {
		assert.AtMost(t, "gzipped bytes of "+name, measureGzippedSize(t, name), limit)
	}
}

func measureGzippedSize(t *testing.T, bundleName string) int {
	t.Helper()
	content, err := sdk.Bundles.ReadFile("dist/" + bundleName)
	assert.NoError(t, err)
	var gzipped bytes.Buffer
	writer := gzip.NewWriter(&gzipped)
	_, err = writer.Write(content)
	assert.NoError(t, err)
	assert.NoError(t, writer.Close())
	return gzipped.Len()
}

package enrich

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/spec/project"
)

const (
	// maxDatabaseBytes is about twice the size of the largest city databases.
	maxDatabaseBytes = 256 << 20
	downloadTimeout  = 10 * time.Minute
	refreshInterval  = 24 * time.Hour
	// startupTimeout is how long a new worker waits for its first database. Its liveness probe allows twenty seconds.
	startupTimeout = 10 * time.Second
)

var (
	downloadFailures = promauto.NewCounter(prometheus.CounterOpts{
		Name: "footfall_ingest_places_failures_total",
		Help: "Downloads of the GeoIP database that failed.",
	})
	downloadTimestamp = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "footfall_ingest_places_fetched_timestamp_seconds",
		Help: "When the GeoIP database in use was downloaded, or 0.",
	})
)

// StartRefreshing downloads the database from source in the background, every refreshInterval, until ctx is canceled.
// It returns when the first attempt has ended, or after startupTimeout, so that a new worker's first events get a
// location too. A failure is logged and counted, and leaves the previous database in use. Without a URL it does
// nothing.
func (r *GeoIPResolver) StartRefreshing(ctx context.Context, source project.GeoIPSource) {
	if source.URL == "" {
		return
	}
	startupCtx, finishStartup := context.WithTimeout(ctx, startupTimeout)
	defer finishStartup()
	go func() {
		consecutiveFailures := 0
		for {
			if r.refreshDatabase(ctx, source) {
				consecutiveFailures = 0
			} else {
				consecutiveFailures++
			}
			finishStartup()
			if !timespan.Sleep(ctx, computeRefreshDelay(consecutiveFailures)) {
				return
			}
		}
	}()
	<-startupCtx.Done()
}

// computeRefreshDelay returns the time until the next download. After failures it backs off exponentially, to more than
// four hours, because vendors limit the downloads per day.
func computeRefreshDelay(consecutiveFailures int) time.Duration {
	if consecutiveFailures == 0 {
		return refreshInterval
	}
	return time.Second << min(consecutiveFailures, 14)
}

// refreshDatabase replaces the database with a new download, and reports whether it succeeded. It logs the outcome and
// updates the metrics. After a failure, the previous database stays in use.
func (r *GeoIPResolver) refreshDatabase(ctx context.Context, source project.GeoIPSource) bool {
	reader, err := downloadDatabase(ctx, source, maxDatabaseBytes)
	if err != nil {
		downloadFailures.Inc()
		slog.Warn("cannot download the GeoIP database", "error", err, "haveOlder", r.database.Load() != nil)
		return false
	}
	r.database.Store(&geoDatabase{reader: reader})
	downloadTimestamp.SetToCurrentTime()
	slog.Info("downloaded the GeoIP database",
		"type", reader.Metadata.DatabaseType, "built", reader.Metadata.BuildTime())
	return true
}

// downloadDatabase downloads and opens a database of at most maxBytes. Its error never contains the URL.
func downloadDatabase(ctx context.Context, source project.GeoIPSource, maxBytes int64) (*maxminddb.Reader, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	response, err := requestDatabase(ctx, source)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		// A signed URL is a credential, and must not be logged.
		return nil, urlErr.Err
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	database, err := extractDatabase(response.Body, maxBytes)
	if sizeErr, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, fmt.Errorf("the database is larger than %d bytes", sizeErr.Limit)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the response: %w", err)
	}
	return maxminddb.OpenBytes(database)
}

// requestDatabase sends a GET request to source.URL, with basic authentication if source has credentials. The caller
// must close the response's body.
func requestDatabase(ctx context.Context, source project.GeoIPSource) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source.URL, http.NoBody)
	if err != nil {
		return nil, err
	}
	if source.Username != "" || source.Password != "" {
		request.SetBasicAuth(source.Username, source.Password)
	}
	return http.DefaultClient.Do(request)
}

// extractDatabase returns the database in body, which may be gzipped and may be a tar archive. It detects both formats
// by their magic numbers, because MaxMind's URLs do not end in a file name. maxBytes applies at each layer.
func extractDatabase(body io.ReadCloser, maxBytes int64) ([]byte, error) {
	const tarMagicOffset = 257
	content := bufio.NewReader(http.MaxBytesReader(nil, body, maxBytes))
	if hasMagicNumber(content, 0, "\x1f\x8b") {
		decompressed, err := gzip.NewReader(content)
		if err != nil {
			return nil, err
		}
		content = bufio.NewReader(http.MaxBytesReader(nil, decompressed, maxBytes))
	}
	if !hasMagicNumber(content, tarMagicOffset, "ustar") {
		return io.ReadAll(content)
	}
	database, err := readDatabaseFromArchive(tar.NewReader(content), maxBytes)
	if err != nil {
		return nil, err
	}
	// The gzip checksum is verified only at the end of the stream.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return nil, err
	}
	return database, nil
}

// readDatabaseFromArchive returns the content of the first .mmdb file in archive.
func readDatabaseFromArchive(archive *tar.Reader, maxBytes int64) ([]byte, error) {
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("looking for a .mmdb file in the archive: %w", err)
		}
		// macOS adds a hidden metadata file for each file, with the same extension.
		name := path.Base(header.Name)
		if path.Ext(name) == ".mmdb" && name[0] != '.' {
			return io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(archive), maxBytes))
		}
	}
}

// hasMagicNumber reports whether content has magic at offset, without consuming anything.
func hasMagicNumber(content *bufio.Reader, offset int, magic string) bool {
	prefix, err := content.Peek(offset + len(magic))
	return err == nil && bytes.HasSuffix(prefix, []byte(magic))
}

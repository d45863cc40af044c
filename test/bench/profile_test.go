//go:build slow

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

const (
	// The generated person numbered n has the id user:n. A person whose number is a multiple of linkedPersonStride also
	// has an anonymous id.
	linkedPersonStride = 4
	// highVolumePerson has highVolumeEventCount events at full scale.
	highVolumePerson     = "user:busy"
	highVolumeEventCount = 1_000_000
)

// BenchmarkProfile looks up random people through the api worker, one request at a time.
func BenchmarkProfile(b *testing.B) {
	f := newFixture(b, applyScale(10_000_000))
	fmt.Printf("\ngenerated %d people in %v\n", f.personCount, measureDuration(f.insertProfiles).Round(time.Second))
	fmt.Printf("built them in %v\n", measureDuration(f.buildProfiles).Round(time.Second))
	f.waitForMerges()

	apiURL := f.WorkerURL("api")
	headers := http.Header{"Authorization": {"Bearer " + f.CreateToken("footfall-analyst")}}
	random := rand.New(rand.NewPCG(1, 2))
	// measureLookup fetches the profile of id, checks that it is that of the person numbered n, and returns the
	// latency.
	measureLookup := func(id string, n int) time.Duration {
		var profile wire.Profile
		latency := measureGet(b, apiURL+"/v1/profiles/"+id, headers, &profile)
		spend := n % 1000
		isCorrect := profile.Person == fmt.Sprint("user:", n) && len(profile.Tags) == 4 && len(profile.Traits) == 2 &&
			string(profile.Tags["spend"]) == fmt.Sprint(spend) && (len(profile.Segments) == 3) == (spend >= 500)
		if !isCorrect {
			b.Fatalf("expected the profile of user:%d for %s, got %s", n, id, profile)
		}
		return latency
	}
	measureUserLookup := func() time.Duration {
		n := random.IntN(f.personCount)
		return measureLookup(fmt.Sprint("user:", n), n)
	}

	printPercentileHeader(fmt.Sprintf("A lookup through HTTP among %d people", f.personCount))
	headers.Set("Cache-Control", "no-cache")
	printSampledLatencies("a profile, with no-cache", 1000, measureUserLookup)
	headers.Del("Cache-Control")

	// The api worker loads its in-memory replica of the profiles only when it gets enough lookups.
	var logs string
	loadDuration := measureDuration(func() {
		pollUntil(b, "the profile replica", 2*time.Second, time.Hour, func() bool {
			for range 100 {
				measureUserLookup()
			}
			logs = f.Kubectl("logs", "deployment/footfall-api")
			return strings.Contains(logs, "copied the profiles")
		})
	})
	fmt.Printf("  the worker's replica took %v to load, and %s MiB\n",
		loadDuration.Round(time.Second), regexp.MustCompile(`MiB=(\d+)`).FindStringSubmatch(logs)[1])

	printSampledLatencies("a profile, by user id", 20_000, measureUserLookup)
	printSampledLatencies("a profile, by a linked anonymous id", 20_000, func() time.Duration {
		n := random.IntN(f.personCount) / linkedPersonStride * linkedPersonStride
		return measureLookup(fmt.Sprint("anonymous:a", n), n)
	})
	printSampledLatencies("a timeline", 100, func() time.Duration {
		timelineURL := fmt.Sprintf("%s/v1/profiles/user:%d/events", apiURL, random.IntN(f.personCount))
		return measureGet(b, timelineURL, headers, &wire.Timeline{})
	})
	var page wire.Timeline
	name := fmt.Sprintf("a page of a timeline of %d events", applyScale(highVolumeEventCount))
	printSampledLatencies(name, 10, func() time.Duration {
		return measureGet(b, apiURL+"/v1/profiles/"+highVolumePerson+"/events?cursor="+page.Next, headers, &page)
	})
}

// insertProfiles gives the person numbered n two traits and one payment of n % 1000, and inserts highVolumePerson's
// events. It also links the anonymous ids to their users.
func (f *fixture) insertProfiles() {
	people := fmt.Sprintf(`(
		SELECT number AS n, concat('user:', n) AS name, concat('anonymous:a', n) AS device, n %% %d = 0 AS linked
		FROM numbers(%d))`, linkedPersonStride, f.personCount)
	const (
		insertEvents = "INSERT INTO events " +
			"(sender, type, event, properties, timestamp, received_at, fingerprint, stored_at) "
		lastColumns = "now() - n % 30 * 86400 - n % 3600, now(), generateUUIDv4(), now64(6)"
	)
	f.RunSQL(insertEvents + `SELECT if(linked, device, name), 'track', 'Paid', concat('{"total":', n % 1000, '}'), ` +
		lastColumns + " FROM " + people)
	f.RunSQL(insertEvents + fmt.Sprintf(
		"SELECT '%s', 'track', 'Viewed', '{}', %s FROM (SELECT number AS n FROM numbers(%d))",
		highVolumePerson, lastColumns, applyScale(highVolumeEventCount)))
	f.RunSQL(`INSERT INTO traits (sender, trait, value, timestamp, received_at)
		SELECT name, arrayJoin(['email', 'plan']) AS key, if(key = 'plan', '"pro"', concat('"', n, '@shop.example"')),
			now(), now()
		FROM ` + people)
	f.RunSQL(`INSERT INTO identities
		SELECT arrayJoin([device, name]) AS id, name, if(id = name, [device, name], []), now64(6)
		FROM ` + people + " WHERE linked")
	f.RunSQL("INSERT INTO identity_watermark SELECT now64(6), 0")
}

// buildProfiles applies four tags and three segments, and waits until they are built.
func (f *fixture) buildProfiles() {
	manifests := []string{
		stack.FormatManifest("TagDefinition", "spend",
			"path: [Business, Orders, Spend]\naggregate: {event: Paid, function: Sum, of: properties.total}"),
		formatAggregateTag("basket", "event: Paid, function: Average, of: properties.total"),
		formatAggregateTag("visits", "function: Count"),
		stack.FormatManifest("TagDefinition", "tier",
			`groups: [{value: high, when: "tag('spend') > 500"}, {value: low, when: "has(tag('spend'))"}]`),
	}
	for i, minSpend := range []int{100, 300, 500} {
		manifests = append(manifests,
			formatSegment(fmt.Sprint("spenders-", i), fmt.Sprint("tag('spend') >= ", minSpend)))
	}
	// The Project is suspended while they are applied, so that one Job builds them all.
	f.Patch("project/shop", "suspend: true")
	f.Apply(manifests...)
	f.Patch("project/shop", "suspend: false")
	f.Kubectl("wait", "--for=condition=Ready", "--timeout=30m", "tags,segments", "--all")
}

// measureGet fetches requestURL on a persistent connection, and decodes the response into result. It returns the
// latency, without the decoding, and stops the benchmark unless the status is 200.
func measureGet(b *testing.B, requestURL string, headers http.Header, result any) time.Duration {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, requestURL, http.NoBody)
	assert.NoError(b, err)
	request.Header = headers
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	assert.NoError(b, err)
	body, err := io.ReadAll(response.Body)
	latency := time.Since(start)
	assert.NoError(b, err)
	assert.NoError(b, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		b.Fatalf("GET %s: status %s: %s", requestURL, response.Status, body)
	}
	assert.NoError(b, json.Unmarshal(body, result))
	return latency
}

// printSampledLatencies prints the percentiles of sampleCount calls of measure, after a tenth as many calls to warm up.
func printSampledLatencies(name string, sampleCount int, measure func() time.Duration) {
	for range sampleCount / 10 {
		measure()
	}
	latencies := make([]time.Duration, sampleCount)
	for i := range latencies {
		latencies[i] = measure()
	}
	printPercentileRow(name, latencies, 10*time.Microsecond)
}

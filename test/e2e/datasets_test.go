//go:build slow

package e2e

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/shopspring/decimal"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// lotteryExperiment is a generated A/B experiment, whose variants are called buckets. Bucket B raises the win rate only
// of the people who had the pro plan when they opened the page. The first person is seen in both buckets, and so is
// excluded from the analysis.
type lotteryExperiment struct {
	messages []string
	// expectedRows are the rows of the Dataset's table, as CSV.
	expectedRows                 []string
	peopleByBucket, winsByBucket map[string]int
}

// generateLotteryExperiment returns an experiment whose sessions begin at start.
func generateLotteryExperiment(start time.Time) *lotteryExperiment {
	e := &lotteryExperiment{peopleByBucket: map[string]int{}, winsByBucket: map[string]int{}}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 600 {
		userID := fmt.Sprintf("u%03d", i)
		bucket := []string{"A", "B"}[i%2]
		plan := []string{"free", "pro", ""}[i%3]
		won := 0
		if random.IntN(4) == 0 || bucket == "B" && plan == "pro" {
			won = 1
		}
		addMessage := func(minute int, messageType, fields string) {
			timestamp := start.Add(time.Duration(minute) * time.Minute).Format(time.RFC3339)
			e.messages = append(e.messages, formatMessage(messageType, fmt.Sprintf(
				`"userId":%q,"timestamp":%q,"context":{"sessionId":"s%d","page":{"path":"/lottery"}},%s`,
				userID, timestamp, i, fields)))
		}
		addPageReport := func(bucket string) {
			addMessage(3, "track",
				fmt.Sprintf(`"event":"Page Report","properties":{"bucket":%q,"won":%d,"balance":-0.1}`, bucket, won))
			e.expectedRows = append(e.expectedRows,
				fmt.Sprintf("%s,%s,%s,%d,-0.1,%s,user:%[2]s", start.Format(time.DateOnly), userID, bucket, won, plan))
		}
		// For a person with no page view, the exposure (the time in the experiment) begins with the session.
		if plan != "" {
			addMessage(0, "identify", fmt.Sprintf(`"traits":{"plan":%q}`, plan))
			addMessage(1, "page", `"properties":{}`)
		}
		addMessage(2, "identify", `"traits":{"plan":"changed on the page"}`)
		addPageReport(bucket)
		if i == 0 {
			addPageReport("B")
			continue
		}
		e.peopleByBucket[bucket]++
		e.winsByBucket[bucket] += won
	}
	return e
}

// A Dataset finds the effect in a generated A/B experiment. A viewer can read the findings but not export rows.
func TestDataset_AnalysisAndExport(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatTag("plan", "trait: plan"), stack.FormatManifest("Dataset", "lottery", lotteryDatasetSpec))
	assert.Contains(t, p.WaitForCondition("dataset/lottery", "Ready", "False/MissingReference"),
		`there is no page named "lottery" in source web`)
	p.Apply(formatSource("web", lotterySourceSpec))
	p.WaitUntilReady("trackingconfig/web")
	noonYesterday := time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour)
	experiment := generateLotteryExperiment(noonYesterday)
	p.SendBatch("web", experiment.messages...)
	p.Footfall("build", "dataset/lottery")

	status := decodeJSON[v1alpha1.DatasetStatus](t, p.GetJSONPath("dataset/lottery", "{.status}"))
	assert.Equal(t, "rows, people, tags and comparisons",
		fmt.Sprint(*status.Rows, *status.People, status.Tags, status.Comparisons), "601 600 [{plan 200}] 3")
	assert.Equal(t, "headline", status.Headline, "B works differently where plan is pro")
	assert.Equal(t, "warnings", fmt.Sprint(status.Warnings),
		"[{SeenInTwoBuckets left out for being seen in more than one bucket: 1 of 600 people 1}]")
	assert.Equal(t, "bucket count", len(status.Buckets), 2)
	for _, bucket := range status.Buckets {
		people := experiment.peopleByBucket[bucket.Name]
		mean := float64(experiment.winsByBucket[bucket.Name]) / float64(people)
		assert.Equal(t, "people in "+bucket.Name, int(bucket.People), people)
		assert.Equal(t, "mean in "+bucket.Name, bucket.Indexes[0].Mean.Value, fmt.Sprintf("%.6g", mean))
	}

	expectedCSV := "date,user_id,bucket_id,won,balance,plan,person\n" + strings.Join(experiment.expectedRows, "\n")
	tableTSV := p.RunSQL("SELECT * FROM " + status.Table + " ORDER BY person, bucket_id FORMAT TSVRawWithNames")
	assert.Equal(t, "table", strings.NewReplacer("\t", ",", `\N`, "").Replace(tableTSV), expectedCSV)
	assert.Equal(t, "CSV export", p.Footfall("dataset", "export", "lottery"), expectedCSV)
	assert.Equal(t, "Parquet export",
		convertParquetToCSV(t, p.Footfall("dataset", "export", "lottery", "-o", "parquet")), expectedCSV)
	assert.Contains(t, p.Footfall("dataset", "show", "lottery"), status.Findings[0].Message, "200 of them had no plan")

	viewer := p.NewAPIClient("footfall-viewer")
	listing := decodeJSON[wire.DatasetList](t, viewer.MustCall(http.MethodGet, "/v1/datasets", ""))
	assert.Equal(t, "effect shown to a viewer", listing.Datasets[0].Findings[0].Effect, status.Findings[0].Effect)
	statusCode, _ := viewer.Call(http.MethodGet, "/v1/datasets/lottery/rows", "")
	assert.Equal(t, "status of a viewer's export", statusCode, http.StatusForbidden)
	_, body := viewer.Call(http.MethodGet, "/v1/datasets/lotery", "")
	assert.Contains(t, body, "did you mean")
}

// convertParquetToCSV converts the content of an exported Parquet file, which has dates, decimals and strings.
func convertParquetToCSV(t *testing.T, content string) string {
	reader := parquet.NewReader(strings.NewReader(content))
	var columnNames []string
	for _, field := range reader.Schema().Fields() {
		columnNames = append(columnNames, field.Name())
	}
	rows := make([]parquet.Row, reader.NumRows())
	rowCount, err := reader.ReadRows(rows)
	if rowCount < len(rows) || err != nil && !errors.Is(err, io.EOF) {
		t.Fatalf("read %d of %d Parquet rows: %v", rowCount, len(rows), err)
	}
	lines := []string{strings.Join(columnNames, ",")}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			switch value.Kind() {
			case parquet.Int32:
				cells[i] = time.Unix(0, 0).UTC().AddDate(0, 0, int(value.Int32())).Format(time.DateOnly)
			case parquet.FixedLenByteArray:
				// The test's 128-bit decimals fit in their last eight bytes.
				cells[i] = decimal.New(int64(binary.BigEndian.Uint64(value.ByteArray()[8:])), -9).String()
			case parquet.ByteArray:
				cells[i] = value.String()
			}
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, "\n")
}

package shop

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"time"
)

const lotteryDays = 14

// WriteLotteryReports writes the body of a request to ingest's /v1/batch. It has one "Page Report" event of the lottery
// page from each customer, in the lotteryDays before until. That event carries the page's indexes, which are counters
// that the SDK computes. The data is an A/B experiment with a known effect: in bucket (variant) B everyone opens more
// items (the index ipv), but only women win more often (the index gold_copper).
func WriteLotteryReports(out io.Writer, writeKey string, until time.Time) error {
	random := rand.New(rand.NewPCG(5, 6))
	batch := make([]map[string]any, customerCount)
	for i, traits := range generateTraits() {
		bucket := "A"
		itemsOpened := random.IntN(4)
		if random.IntN(2) == 1 {
			bucket = "B"
			itemsOpened = random.IntN(5)
		}
		winProbability := 0.15
		if bucket == "B" && traits["gender"] == "female" {
			winProbability = 0.4
		}
		winCount := 0
		if random.Float64() < winProbability {
			winCount = 1
		}
		age := time.Duration(random.Int64N(int64(lotteryDays * day)))
		userID := formatUserID(i + 1)
		batch[i] = map[string]any{
			"type":       "track",
			"event":      "Page Report",
			"messageId":  userID + "-lottery",
			"userId":     userID,
			"timestamp":  until.Add(-age).Truncate(time.Second),
			"properties": map[string]any{"bucket": bucket, "visit": 1, "ipv": itemsOpened, "gold_copper": winCount},
		}
	}
	pageContext := map[string]any{"page": map[string]any{"path": "/promo/lottery"}}
	return json.NewEncoder(out).Encode(map[string]any{"writeKey": writeKey, "context": pageContext, "batch": batch})
}

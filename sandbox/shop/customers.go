package shop

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"
)

// testerInterval makes every twentieth customer a beta tester.
const testerInterval = 20

// formatUserID returns the user id of customer, which is a number from 1 to customerCount.
func formatUserID(customer int) string { return fmt.Sprintf("generated-%04d", customer) }

// generateTraits returns each customer's traits, in order. Nine in ten have a gender.
func generateTraits() []map[string]any {
	random := rand.New(rand.NewPCG(3, 4))
	traits := make([]map[string]any, customerCount)
	for i := range traits {
		traits[i] = map[string]any{"newsletter": random.IntN(3) == 0}
		if random.IntN(10) > 0 {
			traits[i]["gender"] = []string{"female", "male"}[random.IntN(2)]
		}
	}
	return traits
}

// WriteSignUps writes the body of a request to ingest's /v1/batch, with an identify call for each customer. Each call
// is dated historyDays before until, where the generated events start.
func WriteSignUps(out io.Writer, writeKey string, until time.Time) error {
	batch := make([]map[string]any, customerCount)
	for i, traits := range generateTraits() {
		userID := formatUserID(i + 1)
		batch[i] = map[string]any{
			"type":      "identify",
			"messageId": userID,
			"userId":    userID,
			"timestamp": until.Add(-historyDays * day),
			"traits":    traits,
		}
	}
	return json.NewEncoder(out).Encode(map[string]any{"writeKey": writeKey, "batch": batch})
}

// WriteTesters writes the user ids of the beta testers, as a CSV file for `footfall upload`.
func WriteTesters(out io.Writer) error {
	lines := []string{"user_id"}
	for customer := testerInterval; customer <= customerCount; customer += testerInterval {
		lines = append(lines, formatUserID(customer))
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}

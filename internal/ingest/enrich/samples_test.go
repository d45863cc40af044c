//go:build slow

package enrich

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/ua-parser/uap-go/uaparser"

	"footfall.dev/footfall/test/assert"
)

// TestUserAgentRules_PrefilterChangesNoResult checks that skipping rules by their requiredLiterals gives the same
// results as the ua-parser library, which tries every rule.
func TestUserAgentRules_PrefilterChangesNoResult(t *testing.T) {
	rules, err := loadUserAgentRules()
	assert.NoError(t, err)
	reference, err := uaparser.New()
	assert.NoError(t, err)
	for _, userAgent := range slices.Concat(readSampleUserAgents(t, "browsers"), readSampleUserAgents(t, "crawlers")) {
		browser, system, device := rules.parseUserAgent(userAgent)
		browser.Family = cmp.Or(browser.Family, "Other")
		system.Family = cmp.Or(system.Family, "Other")
		device.Family = cmp.Or(device.Family, "Other")
		actual := &uaparser.Client{UserAgent: &browser, Os: &system, Device: &device}
		assert.DeepEqual(t, userAgent, actual, reference.Parse(userAgent))
	}
}

// At most 2% of the sample crawlers and 1% of the sample browsers are misclassified.
func TestBotDetector_ErrorRateOnSamples(t *testing.T) {
	tests := []struct {
		dataSet         string
		isBot           bool
		sampleCount     int
		maxErrorPercent int
	}{
		{dataSet: "crawlers", isBot: true, sampleCount: 626, maxErrorPercent: 2},
		{dataSet: "browsers", isBot: false, sampleCount: 555, maxErrorPercent: 1},
	}
	parser := newTestParser(t)
	for _, test := range tests {
		t.Run(test.dataSet, func(t *testing.T) {
			samples := readSampleUserAgents(t, test.dataSet)
			var misclassified []string
			for _, userAgent := range samples {
				if new(BotDetector).IsBot(parser.Parse([]byte(userAgent), new(RequestBudget)), true) != test.isBot {
					misclassified = append(misclassified, userAgent)
				}
			}
			t.Logf("%d are misclassified:\n%s", len(misclassified), strings.Join(misclassified, "\n"))
			assert.Equal(t, "samples", len(samples), test.sampleCount)
			assert.AtMost(t, "misclassified samples", len(misclassified), test.sampleCount*test.maxErrorPercent/100)
		})
	}
}
